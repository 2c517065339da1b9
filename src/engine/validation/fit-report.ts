import type { TypesReport } from '../types/types-report.js';
import { jsonBytes } from '../values/fit.js';
import type { ValidationReport } from './validate.js';

type Cut = [name: string, cut: (report: ValidationReport) => ValidationReport | undefined];

/** The least useful first. Each path names every node, so the paths alone can outweigh the rest. */
const CUTS: Cut[] = [
  [
    'analysis.paths.success',
    ({ analysis, ...rest }) =>
      analysis?.paths.success.length
        ? { ...rest, analysis: { ...analysis, paths: { ...analysis.paths, success: [], truncated: true } } }
        : undefined,
  ],
  ['the schemas in types.nodes', ({ types, ...rest }) => types && { ...rest, types: withoutSchemas(types) }],
  ['types', ({ types, ...rest }) => types && rest],
  ['analysis', ({ analysis, ...rest }) => analysis && rest],
];

/** `ts` says the same in fewer characters. */
function withoutSchemas(types: TypesReport): TypesReport {
  const nodes = Object.entries(types.nodes).map(([id, { ts, origin }]) => [id, { output: {}, ts, origin }] as const);
  return { ...types, nodes: Object.fromEntries(nodes) };
}

/** Leaves details out until the report fits, and says which. The issues always stay. */
export function fitReport(whole: ValidationReport, maxBytes: number): ValidationReport {
  let report = whole;
  const leftOut: string[] = [];
  for (const [name, cut] of CUTS) {
    if ((!report.analysis && !report.types) || jsonBytes(report) <= maxBytes) break;
    const smaller = cut(report);
    if (!smaller) continue;
    leftOut.push(name);
    const advice = whole.analysis && whole.types ? ' Ask for one detail at a time.' : '';
    report = { ...smaller, note: `Left out to stay within ${maxBytes} characters: ${leftOut.join(', ')}.${advice}` };
  }
  return report;
}

import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { stringify } from 'safe-stable-stringify';
import type { ToolDefinition } from '../../engine/catalog/mcp-tool.js';
import { diffValues, type ValueChange } from '../../engine/diff/value-diff.js';

const MAX_CHANGES = 100;
// The search for the shortest patch is quadratic in the lines that differ.
const MAX_EDITED_LINES = 1000;

export interface Drift {
  removed: boolean;
  changes: Pick<ValueChange, 'pointer' | 'before' | 'after'>[];
  diff: string;
}

export function describeDrift(pinned: ToolDefinition, listed: ToolDefinition | undefined): Drift {
  const [before = '', after = ''] = [pinned, listed].map((side) => side && `${stringify(side, null, 2)}\n`);
  const options = { maxEditLength: MAX_EDITED_LINES, headerOptions: FILE_HEADERS_ONLY };
  const patch = createTwoFilesPatch('pinned', 'listed', before, after, undefined, undefined, options);
  const { changes } = diffValues(pinned, listed, { wholeArrays: true, limit: MAX_CHANGES });
  return {
    removed: !listed,
    changes: changes.map(({ path: _path, kind: _kind, ...change }) => change),
    diff: patch ?? `--- pinned\n+++ listed\n${before.replaceAll(/^(?=.)/gm, '-')}${after.replaceAll(/^(?=.)/gm, '+')}`,
  };
}

const digits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const show = (value) => (Number.isFinite(value) ? digits.format(value) : '');

const LIMITS = {
  atLeast: { words: 'at least', holds: (value, limit) => value >= limit },
  atMost: { words: 'at most', holds: (value, limit) => value <= limit },
  below: { words: 'below', holds: (value, limit) => value < limit },
};

function printTable(head, rows) {
  if (rows.length === 0) return;
  const widths = head.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column].length)));
  const line = (cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`;
  console.log(['', ...[head, widths.map((width) => '-'.repeat(width)), ...rows].map(line)].join('\n'));
}

/** One suite's measurements and targets, printed as Markdown tables. */
export class Report {
  measurements = [];
  figures = [];
  tables = [];

  measured(workload, connections, results) {
    for (const [name, { perSecond, p50, p99, cpu }] of Object.entries(results)) {
      this.measurements.push([workload, String(connections), name, ...[perSecond, p50, p99, cpu].map(show)]);
    }
  }

  /** `target` is `{atLeast}`, `{atMost}` or `{below}`; without one the figure is only reported. */
  figure(name, value, unit, target = {}) {
    const [kind, limit] = Object.entries(target)[0] ?? [];
    const verdict = kind
      ? [`${LIMITS[kind].words} ${show(limit)}${unit}`, LIMITS[kind].holds(value, limit) ? 'met' : 'MISSED']
      : ['', ''];
    this.figures.push([name, show(value) + unit, ...verdict]);
  }

  ratio(name, value, target) {
    this.figure(name, value, 'x', target);
  }

  /** A table of a suite's own. Each row maps the columns' titles to texts and numbers. */
  table(rows) {
    const cellsOf = (row) => Object.values(row).map((cell) => (typeof cell === 'string' ? cell : show(cell)));
    this.tables.push([Object.keys(rows[0] ?? {}), rows.map(cellsOf)]);
  }

  print() {
    for (const [head, rows] of this.tables) printTable(head, rows);
    printTable(['Workload', 'Connections', 'Who', 'Per second', 'p50 ms', 'p99 ms', 'CPU ms each'], this.measurements);
    printTable(['Figure', 'Measured', 'Target', 'Verdict'], this.figures);
  }
}

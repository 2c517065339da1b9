// A workload is a document, an input and the output that every run must give.

export function documentOf(name, nodes, output = `{{ nodes.${nodes.at(-1).id}.output }}`) {
  return { version: 1, name, nodes, output };
}

/** Nodes in a row. `nodeFor` gets the template of the count so far, which each node's output has at `path`. */
export function chainOf(name, length, path, nodeFor) {
  const countAfter = (index) => (index < 0 ? '{{ input.n }}' : `{{ nodes.s${index}.output.${path} }}`);
  const nodes = Array.from({ length }, (_, index) => ({ id: `s${index}`, ...nodeFor(countAfter(index - 1)) }));
  return { document: documentOf(name, nodes, { n: countAfter(length - 1) }), input: { n: 0 }, output: { n: length } };
}

export function chain(length, name = `chain${length}`) {
  return chainOf(name, length, 'n', (n) => ({ type: 'transform', input: { n }, code: 'return { n: input.n + 1 };' }));
}

export function writes10(outside) {
  const url = `${outside.url}/add`;
  return chainOf('writes10', 10, 'body.n', (n) => ({ type: 'http.send', input: { method: 'POST', url, body: { n } } }));
}

export const APPROVE_WRITES = {
  kind: 'governance',
  id: 'approval_policy',
  op: 'set',
  config: { rules: [{ action: 'http.send', decision: 'auto_approve' }] },
};

/** Makes the items, doubles each in a `forEach` node, and sums. */
export function each(count) {
  const nodes = [
    { id: 'items', type: 'transform', code: `return Array.from({ length: ${count} }, (_, i) => ({ i }));` },
    {
      id: 'map',
      type: 'transform',
      forEach: '{{ nodes.items.output }}',
      input: { i: '{{ item.i }}' },
      code: 'return { v: input.i * 2 };',
    },
    {
      id: 'sum',
      type: 'transform',
      input: { rows: '{{ nodes.map.output }}' },
      code: 'return { sum: input.rows.reduce((total, row) => total + row.v, 0) };',
    },
  ];
  return { document: documentOf(`each${count}`, nodes), input: {}, output: { sum: count * (count - 1) } };
}

/** The targets for runs a second at 16 connections, as multiples of DBOS's. */
export const TIMES_DBOS = {
  chain10: { servers: { atLeast: 6 }, embedded: { atLeast: 2 } },
  writes10: { servers: { atLeast: 2 } },
  each1000: { servers: { atLeast: 2 } },
};

export const MODEL = 'instant';

export function providerAt(outside) {
  const config = { name: 'loopback', displayName: 'Loopback', apiFormat: 'openai', baseUrl: `${outside.url}/v1` };
  return { kind: 'provider', op: 'set', config };
}

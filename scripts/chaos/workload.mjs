// The automations of a chaos run, and the writes that each must make.

/** In the order of deployment. `writes` are the names that arrive, after the run's number. */
export function workloadFor(receiverHost) {
  const write = (id) => ({
    id,
    type: 'http.send',
    input: {
      method: 'POST',
      url: `http://${receiverHost}/writes`,
      body: { write: `{{ input.run }}/${id}` },
      timeoutMs: 30_000,
    },
  });
  const automation = (name, nodes) => ({ version: 1, name, nodes, output: `{{ nodes.${nodes.at(-1).id}.output }}` });
  const pause = { id: 'pause', type: 'wait.sleep', input: { seconds: 1 } };
  const children = {
    id: 'children',
    type: 'subautomation',
    automation: 'child',
    forEach: '{{ ["a", "b"] }}',
    input: { run: '{{ input.run }}/{{ item }}' },
  };
  return [
    { automation: automation('child', [write('inner')]), isChild: true },
    { automation: automation('writes', [write('one'), write('two'), write('three')]), writes: ['one', 'two', 'three'] },
    { automation: automation('waits', [write('before'), pause, write('after')]), writes: ['before', 'after'] },
    {
      automation: automation('parent', [write('first'), children, write('last')]),
      writes: ['first', 'a/inner', 'b/inner', 'last'],
      children: 2,
    },
    { automation: automation('approval', [write('guarded')]), writes: ['guarded'], needsApproval: true },
  ];
}

import { expect, test } from '@jest/globals';
import { documentOf } from '../support/documents.ts';
import { owner } from './world.ts';

export function positionCases() {
  test('a position outlasts the run, and a stale revision writes nothing', async () => {
    const read = { id: 'read', type: 'automation.read_position', input: { key: 'count' } };
    const input = {
      key: 'count',
      value: '{{ (nodes.read.output.value ?? 0) + 1 }}',
      revision: '{{ input.revision ?? nodes.read.output.revision }}',
    };
    await owner.deploy(
      documentOf('counting', [read, { id: 'save', type: 'automation.save_position', input }], {
        output: ['{{ nodes.read.output.value }}', '{{ nodes.save.output }}'],
      }),
    );
    const run = async (given = {}) => (await owner.call('run_deployed', { name: 'counting', input: given })).output;
    expect(await run()).toEqual([null, { saved: true, conflict: false, revision: '1' }]);
    expect(await run()).toEqual([1, { saved: true, conflict: false, revision: '2' }]);
    for (const revision of ['0', '1'])
      expect(await run({ revision })).toEqual([2, { saved: false, conflict: true, revision: '2' }]);
  });
}

import { Button } from '@mantine/core';
import type { ReactNode } from 'react';
import { http } from '../../../api/client';
import { DiffLines, patchLines } from '../../../ui/diff-lines';
import { Section } from '../../../ui/section';
import { useAction } from '../../../ui/use-action';
import type { Tool } from './status';

export function Drift({ name, tool }: { name: string; tool: Tool }): ReactNode {
  const params = { path: { name, tool: tool.name } };
  const accept = useAction(
    (hash: string) => http.POST('/api/v1/mcp-servers/{name}/tools/{tool}/accept', { params, body: { hash } }),
    'The change is accepted.',
  );
  if (!tool.drift) return null;
  const { hash, removed, diff, automations } = tool.drift;
  const users = automations.length > 0 ? ` It is used by ${automations.join(', ')}.` : '';
  return (
    <Section
      title={`${tool.name} ${removed ? 'is gone from the server' : 'has changed'}`}
      description={`Calls to it fail until someone accepts this.${users}`}
      actions={
        <Button loading={accept.pending} onClick={() => accept.run(hash)}>
          {removed ? 'Remove the tool' : 'Accept the change'}
        </Button>
      }
    >
      {diff && <DiffLines label={`the change to ${tool.name}`} lines={patchLines(diff)} />}
    </Section>
  );
}

import { Code, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { api, type Got } from '../../api/client';
import { DiffLines } from '../../ui/diff-lines';
import { Facts } from '../../ui/facts';
import { JsonView } from '../../ui/json-view';
import { QueryState } from '../../ui/query-state';
import { Part } from '../../ui/section';
import { Time } from '../../ui/time';
import { diffLines } from '../settings/changes/plan-view';
import type { Planned } from '../settings/changes/settings';

export type AuditEvent = Got<'/api/v1/audit/events/{sequence}'>;

export const SOURCES: Record<AuditEvent['via'], string> = {
  mcp: 'Coding agent',
  rest: 'REST API',
  app: 'Console',
  cli: 'Command line',
  system: 'System',
};

export const textOf = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

function Details({ event }: { event: AuditEvent }): ReactNode {
  const { via: _via, tool, apiKeyId, clientName, ...details } = event.metadata;
  const diff =
    event.subjectType === 'setting' && Array.isArray(details.diff) ? diffLines(details.diff as Planned['diff']) : [];
  const { diff: _diff, ...besideDiff } = details;
  const rest = diff.length > 0 ? besideDiff : details;
  const code = (value: unknown): ReactNode => textOf(value) && <Code>{textOf(value)}</Code>;
  const facts = {
    Action: code(event.action),
    When: <Time at={event.createdAt} exact />,
    Person: event.personEmail ? `${event.personName} (${event.personEmail})` : event.personId,
    Source: SOURCES[event.via],
    Client: textOf(clientName),
    Tool: code(tool),
    Key: code(apiKeyId),
    Subject: (
      <>
        {event.subjectType} {code(event.subjectId)}
      </>
    ),
    Hash: code(event.integrityHash),
  };
  return (
    <Stack>
      <Facts facts={facts} />
      {diff.length > 0 && (
        <Part title="Change">
          <DiffLines label="the change" lines={diff} />
        </Part>
      )}
      {Object.keys(rest).length > 0 && (
        <Part title="Details">
          <JsonView label="the details" value={rest} />
        </Part>
      )}
    </Stack>
  );
}

export function EventDetails({ sequence }: { sequence: number }): ReactNode {
  const query = api.useQuery('get', '/api/v1/audit/events/{sequence}', { params: { path: { sequence } } });
  return <QueryState query={query}>{(event) => <Details event={event} />}</QueryState>;
}

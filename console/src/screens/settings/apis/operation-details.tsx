import { Code, Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { api } from '../../../api/client';
import { Facts } from '../../../ui/facts';
import { sentence } from '../../../ui/format';
import { QueryState } from '../../../ui/query-state';
import { DriftSection } from '../pins/drift-section';
import { ReadOnlySwitch, SchemaParts, Unusable } from '../pins/marks';
import { accept } from './held';
import { marking } from './operations';
import { TryRead } from './try-read';

export function OperationDetails({
  name,
  operation,
  onGone,
}: {
  name: string;
  operation: string;
  onGone: () => void;
}): ReactNode {
  const query = api.useQuery('get', '/api/v1/apis/{name}/operations/{operation}', {
    params: { path: { name, operation } },
  });
  return (
    <QueryState query={query}>
      {(known) => {
        const { drift, reason, type, effect } = known;
        const onAccept = async (hash: string): Promise<void> => {
          await accept(name, [{ name: operation, hash }]);
          if (drift?.removed) onGone();
        };
        return (
          <Stack>
            {drift && <DriftSection name={operation} noun="operation" {...{ drift, reason, onAccept }} />}
            {!drift && reason && <Unusable reason={reason} />}
            <Facts
              facts={{
                Summary: known.summary,
                'Node type': type && <Code>{type}</Code>,
                Route: type && <Code>{`${known.method} ${known.path}`}</Code>,
                Effect: effect && sentence(effect),
              }}
            />
            <ReadOnlySwitch pinned={known} mark={marking(name, operation)} />
            {effect === 'read' && !drift && !known.requiresApproval && <TryRead operation={known} />}
            <SchemaParts schemas={{ Input: known.inputSchema, Output: known.outputSchema }} />
          </Stack>
        );
      }}
    </QueryState>
  );
}

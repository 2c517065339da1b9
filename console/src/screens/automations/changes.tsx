import { Badge, Group, NativeSelect, Stack, Text } from '@mantine/core';
import { Equal } from 'lucide-react';
import type { ReactNode } from 'react';
import { api } from '../../api/client';
import type { UnifiedDiff, VersionDiff } from '../../api/engine-types';
import { DiffLines, patchLines } from '../../ui/diff-lines';
import { EmptyState } from '../../ui/empty-state';
import { QueryState } from '../../ui/query-state';
import { useUrlState } from '../../ui/use-url-state';
import { pathOf, type Version } from './version';

const COLORS = { added: 'green', removed: 'red', changed: 'blue', renamed: 'gray' };
const LISTED_STEPS = 30;
const LISTED_VERSIONS = 200;

function Patch({ diff: { nodes, unified, truncated } }: { diff: VersionDiff & UnifiedDiff }): ReactNode {
  if (!unified)
    return (
      <EmptyState icon={Equal} title="The two versions read the same">
        Choose another version to compare with.
      </EmptyState>
    );

  return (
    <>
      <Group gap={6}>
        {nodes.slice(0, LISTED_STEPS).map(({ id, kind }) => (
          <Badge key={id} color={COLORS[kind]}>
            {id} {kind}
          </Badge>
        ))}
        {nodes.length > LISTED_STEPS && (
          <Text size="xs" c="dimmed">
            and {nodes.length - LISTED_STEPS} more
          </Text>
        )}
      </Group>
      <DiffLines label="patch" lines={patchLines(unified)} maxHeight="none" />
      {truncated && (
        <Text size="sm" c="dimmed">
          The patch is longer than this. Each version's YAML is whole.
        </Text>
      )}
    </>
  );
}

export default function Changes({ shown }: { shown: Version }): ReactNode {
  const { version, latestVersion, deployedVersion } = shown;
  const [against = 'previous', setAgainst] = useUrlState('against');
  const query = api.useQuery('get', '/api/v1/automations/{name}/compare', {
    params: { ...pathOf(shown), query: { version, against: Number(against) || 'previous', format: 'both' } },
  });
  const recent = Array.from({ length: Math.min(latestVersion, LISTED_VERSIONS) }, (_, index) => latestVersion - index);
  const others = [...new Set([...recent, deployedVersion ?? version])]
    .filter((other) => other !== version)
    .map((other) => ({ value: String(other), label: `v${other}${other === deployedVersion ? ' (deployed)' : ''}` }));
  return (
    <Stack>
      <NativeSelect
        label={`What v${version} changes from`}
        data={[{ value: 'previous', label: 'The version before it' }, ...others]}
        value={against}
        onChange={({ target }) => setAgainst(target.value)}
        maw={260}
      />
      <QueryState query={query}>
        {({ diff }) => <Patch diff={diff as unknown as VersionDiff & UnifiedDiff} />}
      </QueryState>
    </Stack>
  );
}

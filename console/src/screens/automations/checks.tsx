import { Alert, Anchor, Badge, Box, Button, Group, Stack, Text } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { CircleX, TriangleAlert } from 'lucide-react';
import type { ComponentProps, ReactNode } from 'react';
import { Link } from 'react-router';
import { dataOf, type Got, http } from '../../api/client';
import type { TestReport } from '../../api/engine-types';
import { Prose } from '../../ui/prose';
import { QueryState } from '../../ui/query-state';
import { RefusalAlert } from '../../ui/refusal-alert';
import { Section } from '../../ui/section';
import { Time } from '../../ui/time';
import { atVersion, type Version } from './version';

export type Issue = Got<'/api/v1/automations/{name}/validation'>['warnings'][number];

export function TestVerdict({ passed }: { passed: boolean | null | undefined }): ReactNode {
  if (typeof passed !== 'boolean') return <Badge color="gray">Not run</Badge>;
  return <Badge color={passed ? 'green' : 'red'}>{passed ? 'Passed' : 'Failed'}</Badge>;
}

export function IssueAlert({
  issue: { level, code, message, hint, at },
  link,
}: {
  issue: Issue;
  link?: ReactNode;
}): ReactNode {
  const isError = level === 'error';
  return (
    <Alert
      role="note"
      color={isError ? 'red' : 'yellow'}
      p="sm"
      icon={isError ? <CircleX size={17} /> : <TriangleAlert size={17} />}
    >
      <Text size="sm" fw={600}>
        <Prose text={message} />
      </Text>
      {hint && (
        <Text size="sm">
          <Prose text={hint} />
        </Text>
      )}
      <Text size="xs" ff="monospace" mt={4}>
        {code}
        {at.pointer && ` at ${at.pointer}`} {link}
      </Text>
    </Alert>
  );
}

function Tests({ shown }: { shown: Version }): ReactNode {
  const tests = shown.automation.tests ?? [];
  const { mutate, data, error, isPending } = useMutation({
    mutationFn: async () =>
      (await dataOf(http.POST('/api/v1/automations/{name}/test', atVersion(shown)))) as Partial<TestReport>,
  });
  if (tests.length === 0)
    return (
      <Section
        title="Tests"
        description="It has none. Ask your coding agent to add some: they must pass before each deploy."
      />
    );
  return (
    <Section
      title="Tests"
      description={
        <>
          Mock runs that must pass before a deploy.
          {shown.testsCheckedAt && (
            <>
              {' '}
              Last run <Time at={shown.testsCheckedAt} />.
            </>
          )}
        </>
      }
      actions={
        <Button variant="default" loading={isPending} onClick={() => mutate()}>
          Run the tests
        </Button>
      }
    >
      <Stack gap="sm">
        <RefusalAlert error={error} />
        {data && !data.results && <Alert color="red">The tests cannot run until the errors above are fixed.</Alert>}
        {tests.map(({ name, description }, index) => {
          const result = data?.results?.find((one) => one.index === index);
          // The stored verdict is of the whole suite, so only a pass speaks for each test.
          const passed = data ? result?.pass : shown.testsPassed || undefined;
          return (
            <Group key={index} justify="space-between" align="flex-start" wrap="nowrap">
              <Box miw={0}>
                <Text size="sm" fw={500}>
                  {name}
                </Text>
                {description && (
                  <Text size="sm" c="dimmed">
                    {description}
                  </Text>
                )}
                {result?.message && (
                  <Text size="sm" c="red">
                    {result.message}
                  </Text>
                )}
              </Box>
              <Box flex="none">
                <TestVerdict passed={passed} />
              </Box>
            </Group>
          );
        })}
      </Stack>
    </Section>
  );
}

export function Checks({
  shown,
  issues,
}: {
  shown: Version;
  issues: ComponentProps<typeof QueryState<Issue[]>>['query'];
}): ReactNode {
  const linkTo = ({ nodeId }: Issue): ReactNode =>
    nodeId && (
      <Anchor component={Link} to={`?version=${shown.version}&step=${nodeId}`} inherit c="inherit" underline="always">
        Show the step
      </Anchor>
    );
  return (
    <Stack maw={900}>
      <Section title="Warnings" description="The document, checked against the organization as it is now.">
        <QueryState query={issues}>
          {(found) => (
            <Stack gap="xs">
              {found.map((issue, index) => (
                <IssueAlert key={index} issue={issue} link={linkTo(issue)} />
              ))}
              {found.length === 0 && <Text size="sm">There is nothing to warn of.</Text>}
            </Stack>
          )}
        </QueryState>
      </Section>
      <Tests shown={shown} />
    </Stack>
  );
}

import { Anchor, Button, Group, NativeSelect, Text, TextInput } from '@mantine/core';
import { useMediaQuery } from '@mantine/hooks';
import { type ReactNode, useState } from 'react';
import { Link, useSearchParams } from 'react-router';
import { api } from '../../api/client';
import { useProjects } from '../../api/use-projects';
import { labelled, type Option, optionsOf } from '../../ui/options';
import { SearchField } from '../../ui/search-field';
import { useRestart, useUrlState } from '../../ui/use-url-state';
import { type Run, shortId } from './run-facts';
import { RUN_STATUSES } from './status';
import type { RunFilter } from './use-runs';

const NAMES = ['automation', 'project', 'status', 'mode', 'label', 'since', 'until', 'replayed', 'parent'];
const STATUSES = Object.entries(RUN_STATUSES).map(([value, { label }]) => ({ value, label }));
const MODES = labelled({ live: 'Live', mock: 'Mock' });
const MOCK = labelled({ mock: 'Mock' });
const REPLAYED = labelled({ true: 'Replayed', false: 'Not replayed' });

const isLabel = (text: string): boolean => text.indexOf(':') > 0;

/** In the reader's time zone. A year that is half typed is no bound yet. */
function timeOf(text: string | undefined): number | undefined {
  const time = new Date(text ?? '').getTime();
  return time > 0 ? time : undefined;
}

export function useRunFilter(): RunFilter {
  const [parameters] = useSearchParams();
  const [name, projectId, status, mode, label, since, until, replayed, parentRunId] = NAMES.map(
    (one) => parameters.get(one) ?? undefined,
  );
  const labels = label !== undefined && isLabel(label) ? [label] : undefined;
  return {
    name,
    projectId,
    status: status ? [status as Run['status']] : undefined,
    mode: mode as Run['mode'],
    label: labels,
    since: timeOf(since),
    until: timeOf(until),
    replayed,
    parentRunId,
    // What is looked for by its name or label may be a child.
    rootOnly: (name ?? labels ?? parentRunId) ? undefined : 'true',
  };
}

function Filter({ name, options, any = `Any ${name}` }: { name: string; options: Option[]; any?: string }): ReactNode {
  const [value = '', setValue] = useUrlState(name);
  const isUnlisted = value !== '' && !options.some((option) => option.value === value);
  return (
    <NativeSelect
      aria-label={`Filter by ${name}`}
      data={[{ value: '', label: any }, ...(isUnlisted ? [{ value, label: value }] : []), ...options]}
      value={value}
      onChange={({ target }) => setValue(target.value)}
      flex="1 1 150px"
      maw={name === 'automation' ? 260 : 180}
    />
  );
}

function TimeFilter({ name, label }: { name: string; label: string }): ReactNode {
  const [value, setValue] = useUrlState(name);
  return (
    <TextInput
      type="datetime-local"
      aria-label={label}
      max="9999-01-01T00:00"
      leftSection={
        <Text size="sm" c="dimmed">
          {label}
        </Text>
      }
      leftSectionWidth={56}
      w={270}
      defaultValue={value}
      onChange={({ target }) => setValue(target.value)}
    />
  );
}

/** The tab of failures settles the status, and leaves out what was replayed. */
export function FilterBar({ ofFailures }: { ofFailures?: boolean }): ReactNode {
  const [parameters] = useSearchParams();
  const [cleared, restartWith] = useRestart();
  const [label, parent] = [parameters.get('label'), parameters.get('parent')];
  const automations = api.useQuery('get', '/api/v1/automations').data?.automations ?? [];
  const { projects } = useProjects();
  const used = NAMES.filter((name) => parameters.has(name)).length;
  const isNarrow = useMediaQuery('(max-width: 36em)', false, { getInitialValueInEffect: false });
  const [isOpen, setOpen] = useState(false);
  const clear = (): void => restartWith(Object.fromEntries(NAMES.map((name) => [name, null])));
  return (
    <Group gap="xs" mb="md" key={cleared}>
      {isNarrow && (
        <Button variant="default" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          Filters{used > 0 && ` (${used})`}
        </Button>
      )}
      {(isOpen || !isNarrow) && (
        <>
          <Filter name="automation" options={automations.map(({ name }) => ({ value: name, label: name }))} />
          {!ofFailures && <Filter name="status" options={STATUSES} />}
          {ofFailures ? <Filter name="mode" options={MOCK} any="Live" /> : <Filter name="mode" options={MODES} />}
          {(projects.length > 0 || parameters.has('project')) && (
            <Filter name="project" options={optionsOf(projects)} />
          )}
          {!ofFailures && <Filter name="replayed" options={REPLAYED} any="Replayed or not" />}
          <SearchField
            label="Filter by label"
            placeholder="Label, as name:value"
            parameter="label"
            w={220}
            error={label && !isLabel(label) && 'Write it as name:value.'}
          />
          <TimeFilter name="since" label="From" />
          <TimeFilter name="until" label="Until" />
        </>
      )}
      {parent && (
        <Anchor component={Link} to={`/runs/${encodeURIComponent(parent)}`} size="sm">
          Children of run {shortId(parent)}
        </Anchor>
      )}
      {used > 0 && (
        <Button onClick={clear} variant="subtle" px="xs">
          Clear
        </Button>
      )}
    </Group>
  );
}

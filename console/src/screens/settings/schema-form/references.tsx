import { Autocomplete } from '@mantine/core';
import type { ReactNode } from 'react';
import { api } from '../../../api/client';
import { useMembers, useTeams } from '../../../api/use-people';
import { useProjects } from '../../../api/use-projects';
import { optionsOf } from '../../../ui/options';
import { ROLE_OPTIONS } from '../people/roles';
import { Choice } from './scalars';
import { type FieldProps, labelOf, useCaption } from './schema';

export const NAMED_SCOPES = ['user', 'team', 'role', 'project'];

/** A rule's `scopeId`, chosen by name. */
export function ScopeChoice({ scope, ...field }: FieldProps & { scope: string }): ReactNode {
  const options = {
    user: optionsOf(useMembers().data),
    team: optionsOf(useTeams().data),
    role: ROLE_OPTIONS,
    project: optionsOf(useProjects().projects),
  };
  return (
    <Choice {...field} required schema={{ title: labelOf(scope) }} options={options[scope as keyof typeof options]} />
  );
}

/** The fields that name a model or its provider, and what each holds of it. */
export const MODEL_FIELDS = new Map<unknown, 'id' | 'providerSlug'>([
  ['modelId', 'id'],
  ['providerName', 'providerSlug'],
  ['providerSlug', 'providerSlug'],
]);

/** Suggests what can be called now, and takes any other name too. */
export function ModelName(field: FieldProps): ReactNode {
  const part = MODEL_FIELDS.get(field.path.at(-1)) ?? 'id';
  const names = new Set(api.useQuery('get', '/api/v1/models').data?.models.map((model) => model[part]));
  return (
    <Autocomplete
      {...useCaption(field)}
      data={[...names]}
      limit={50}
      value={typeof field.value === 'string' ? field.value : ''}
      onChange={(name) => field.onChange(name || undefined)}
    />
  );
}

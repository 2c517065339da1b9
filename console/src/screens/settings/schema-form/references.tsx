import { Autocomplete, Input } from '@mantine/core';
import { type ReactNode, useState } from 'react';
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

export const PROVIDER_FIELDS = ['providerName', 'providerSlug'];

/** One of the providers that can be called. */
export function ProviderChoice(field: FieldProps): ReactNode {
  const providers = api.useQuery('get', '/api/v1/providers').data?.providers;
  const options = (providers ?? [])
    .filter(({ config, problem }) => !problem || config.name === field.value)
    .map(({ config }) => ({ value: config.name, label: config.displayName }));
  const description =
    providers && options.length === 0
      ? 'None can be called yet. Set one up under Providers.'
      : field.schema.description;
  return (
    <Choice {...field} schema={{ ...field.schema, description }} value={field.value || undefined} options={options} />
  );
}

/** A model of the provider that is chosen beside it. A name that every call would fail with is not taken. */
export function ModelName({ providerName, ...field }: FieldProps & { providerName: unknown }): ReactNode {
  const provider = api
    .useQuery('get', '/api/v1/providers')
    .data?.providers.find(({ config }) => config.name === providerName);
  const models = api.useQuery('get', '/api/v1/models').data?.models ?? [];
  const names = models.filter(({ providerSlug }) => providerSlug === providerName).map(({ id }) => id);
  const value = typeof field.value === 'string' ? field.value : '';
  // A model that has gone since it was saved must not stand in the way of other edits.
  const [saved] = useState(value);
  const takesAny = provider?.config.catalog.source === 'none';
  const isUnlisted =
    provider && !takesAny && value !== '' && !names.includes(value) && !names.includes(`${value}:latest`);
  const doubt = isUnlisted && `${provider.config.displayName} offers you no model of this name.`;
  // The list leaves out what this person may not call, which others may.
  const wouldFail = doubt && value !== saved && names.length === provider.catalog.modelCount;
  return (
    <Autocomplete
      {...useCaption(field)}
      ref={(input) => input?.setCustomValidity(wouldFail ? doubt : '')}
      data={names}
      limit={50}
      value={value}
      inputContainer={(input) => (
        <>
          {input}
          {doubt && <Input.Description mt={4}>{doubt}</Input.Description>}
        </>
      )}
      onChange={(name) => field.onChange(name || undefined)}
    />
  );
}

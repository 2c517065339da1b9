import { Stack, Text } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { dataOf, http, type Posted } from '../../../api/client';
import { hintForPerson } from '../../../api/hints';
import { Form, useApiForm } from '../../../ui/form';
import { JsonField, readJsonField } from '../../../ui/json-field';
import { JsonView } from '../../../ui/json-view';
import { ProblemAlert } from '../../../ui/problem-alert';
import { Part } from '../../../ui/section';
import type { Operation } from './api-types';

interface Outline {
  type?: unknown;
  required?: string[];
  properties?: Record<string, Outline>;
}

/** The required fields, empty. */
function blankOf({ type, required, properties = {} }: Outline): unknown {
  if (required) return Object.fromEntries(required.map((key) => [key, blankOf(properties[key] ?? {})]));
  if (type === 'object') return {};
  if (type === 'array') return [];
  return type === 'integer' || type === 'number' ? 0 : '';
}

export function TryRead({ operation: { type = '', inputSchema = {} } }: { operation: Operation }): ReactNode {
  const [result, setResult] = useState<Posted<'/api/v1/probes'>>();
  const form = useApiForm({
    initialValues: { input: JSON.stringify(blankOf(inputSchema), null, 2) },
    submit: async ({ input }) => {
      setResult(undefined);
      const body = { type, input: readJsonField('input', input) as Record<string, never> };
      return dataOf(http.POST('/api/v1/probes', { body }));
    },
    onDone: setResult,
  });
  return (
    <Part title="Try it">
      <Stack>
        <Form form={form} submitLabel="Send the read">
          <JsonField
            label="Input to try"
            description="It makes one real call, which the audit log lists."
            {...form.getInputProps('input')}
          />
        </Form>
        {result?.error && (
          <ProblemAlert message={result.error.message} hint={hintForPerson(undefined, result.error.hint)} />
        )}
        {result?.status === 'success' && <JsonView label="The answer" value={result.output} />}
        {result?.cut && (
          <Text size="sm" c="dimmed">
            The answer is long, so only a part of it is shown.
          </Text>
        )}
      </Stack>
    </Part>
  );
}

import { Button, Group, Stack } from '@mantine/core';
import { useForm, type UseFormReturnType } from '@mantine/form';
import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Refusal } from '../api/refusal';
import { RefusalAlert } from './refusal-alert';
import { useUnsaved } from './unsaved';

interface Options<Values, Result> {
  initialValues: Values;
  submit: (values: Values) => Promise<Result>;
  onDone?: (result: Result, sent: Values) => void;
  /** The field for a refusal's code or an issue's path, where it is not the path itself. */
  fieldOf?: Record<string, string>;
}

export type ApiForm<Values extends Record<string, unknown>> = UseFormReturnType<Values> & Submission;

interface Submission {
  send: () => void;
  pending: boolean;
  /** What the server refused, unless all of it is shown at the fields. */
  refusal: Refusal | undefined;
}

/** A Mantine form that calls the server. A failed save keeps what was typed and shows each issue at its field. */
export function useApiForm<Values extends Record<string, unknown>, Result>(
  options: Options<Values, Result>,
): ApiForm<Values> {
  const form = useForm<Values>({ initialValues: options.initialValues });

  function place(error: unknown): { errors: Record<string, string>; isWhole: boolean } {
    const { code, message, hint, issues } = Refusal.from(error);
    const fields = new Map(Object.entries(options.fieldOf ?? {}));
    const field = fields.get(code);
    if (field) return { errors: { [field]: [message, hint].join(' ').trim() }, isWhole: true };
    const placed = issues
      .map((issue): [string, string] => [fields.get(issue.path) ?? issue.path, issue.message])
      .filter(([path]) => Object.hasOwn(form.getValues(), path));
    const errors: Record<string, string> = {};
    for (const [path, text] of placed) errors[path] = Object.hasOwn(errors, path) ? `${errors[path]}; ${text}` : text;
    return { errors, isWhole: placed.length > 0 && placed.length === issues.length };
  }

  const { mutate, isPending, isSuccess, error, variables } = useMutation({
    mutationFn: (values: Values) => options.submit(values),
    onSuccess: (result, sent): void => {
      if (sent === form.getValues()) forgetUnsaved();
      options.onDone?.(result, sent);
    },
    onError: (refused) => form.setErrors(place(refused).errors),
    // Values may be secrets.
    gcTime: 0,
  });
  const forgetUnsaved = useUnsaved(form.isDirty() && !(isSuccess && variables === form.getValues()));
  const send = (): void => {
    form.clearErrors();
    if (!isPending) mutate(form.getValues());
  };
  return {
    ...form,
    send,
    pending: isPending,
    refusal: error && !place(error).isWhole ? Refusal.from(error) : undefined,
  };
}

interface Props {
  form: Submission;
  submitLabel: string;
  children?: ReactNode;
  onCancel?: () => void;
  danger?: boolean;
  /** Makes the button as wide as the form. */
  wide?: boolean;
}

export function Form({ form, submitLabel, children, onCancel, danger, wide }: Props): ReactNode {
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        // React passes the event of a form in a dialog on to a form around the dialog.
        event.stopPropagation();
        form.send();
      }}
    >
      <Stack>
        {children}
        <RefusalAlert error={form.refusal} />
        <Group justify={onCancel ? 'flex-end' : 'flex-start'} gap="xs" grow={wide}>
          {onCancel && (
            <Button variant="default" onClick={onCancel}>
              Cancel
            </Button>
          )}
          <Button type="submit" color={danger ? 'red' : undefined} loading={form.pending}>
            {submitLabel}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}

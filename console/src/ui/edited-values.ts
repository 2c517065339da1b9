import type { UseFormReturnType } from '@mantine/form';

/** Only the fields that the person edited, so that a save does not undo what someone else changed meanwhile. */
export function editedValues<Values extends Record<string, unknown>, Body extends Record<keyof Values, unknown>>(
  form: UseFormReturnType<Values>,
  body: Body,
): Partial<Body> {
  const initial = form.getInitialValues();
  const isEdited = (field: string): boolean =>
    JSON.stringify(form.getValues()[field]) !== JSON.stringify(initial[field]);
  return Object.fromEntries(Object.entries(body).filter(([field]) => isEdited(field))) as Partial<Body>;
}

export interface Option {
  value: string;
  label: string;
}

/** The options of a select, from rows. */
export function optionsOf(rows: readonly { id: string; name: string }[] = []): Option[] {
  return rows.map(({ id, name }) => ({ value: id, label: name }));
}

/** The options of a select, from the label of each value. */
export function labelled(labels: Record<string, string>): Option[] {
  return Object.entries(labels).map(([value, label]) => ({ value, label }));
}

import { ActionIcon, Box, Button, Fieldset, Group, Input, Paper, Stack, TextInput } from '@mantine/core';
import { Plus, X } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { ModelName, NAMED_SCOPES, PROVIDER_FIELDS, ProviderChoice, ScopeChoice } from './references';
import { Choice, Choices, Lines, Masked, NumberField, TextField, Toggle } from './scalars';
import { type FieldProps, labelOf, type Schema, shapeOf, startingValue, useCaption } from './schema';

type Fields = Record<string, unknown>;

const isMask = (value: unknown): boolean => (value as Fields | undefined)?.masked === true;

interface RowsProps {
  field: FieldProps;
  rows: ReactNode[];
  onAdd: () => void;
  onRemove: (index: number) => void;
}

function Rows({ field, rows, onAdd, onRemove }: RowsProps): ReactNode {
  const caption = useCaption(field);
  return (
    <Input.Wrapper {...caption} withAsterisk={false} labelElement="div">
      <Stack gap="xs" mt={6}>
        {rows.map((row, index) => (
          <Paper key={index} withBorder p="sm" role="group" aria-label={`${caption.label} ${index + 1}`}>
            <Group wrap="nowrap" align="flex-start" gap="xs">
              <Stack flex={1} miw={0} gap="sm">
                {row}
              </Stack>
              <ActionIcon variant="subtle" color="gray" aria-label="Remove" onClick={() => onRemove(index)}>
                <X size={16} />
              </ActionIcon>
            </Group>
          </Paper>
        ))}
        <Box>
          <Button
            size="xs"
            variant="default"
            leftSection={<Plus size={14} />}
            disabled={rows.length === field.schema.maxItems}
            onClick={onAdd}
          >
            Add to {caption.label.toLowerCase()}
          </Button>
        </Box>
      </Stack>
    </Input.Wrapper>
  );
}

function ListField(field: FieldProps): ReactNode {
  const { schema, path, onChange } = field;
  const items = (field.value ?? schema.default ?? []) as unknown[];
  const rows = items.map((item, index) => {
    const props = {
      schema: shapeOf(schema.items ?? {}, item),
      path: [...path, index],
      onChange: (next: unknown) => onChange(items.with(index, next)),
    };
    return props.schema.properties && !isMask(item) ? (
      <ObjectFields key={index} {...props} value={item as Fields} />
    ) : (
      <Field key={index} {...props} value={item} required />
    );
  });
  const add = (): void => onChange([...items, startingValue(shapeOf(schema.items ?? {}, undefined)) ?? '']);
  return <Rows field={field} rows={rows} onAdd={add} onRemove={(index) => onChange(items.toSpliced(index, 1))} />;
}

/** Texts by name. The rows are kept here, since two of them may share a name while it is typed. */
function MapField(field: FieldProps): ReactNode {
  const [entries, setEntries] = useState(Object.entries((field.value ?? {}) as Fields));
  const update = (next: typeof entries): void => {
    setEntries(next);
    field.onChange(Object.fromEntries(next));
  };
  const isTaken = (name: string, index: number): boolean => entries.findIndex(([other]) => other === name) < index;
  const isByLanguage = field.path.at(-1) === 'messages';
  const schema = { ...(field.schema.additionalProperties as Schema), title: isByLanguage ? 'Text' : 'Value' };
  const rows = entries.map(([name, value], index) => (
    <Group key={index} align="flex-start" wrap="nowrap">
      <TextInput
        label={isByLanguage ? 'Language' : 'Name'}
        placeholder={isByLanguage ? 'en' : undefined}
        required
        w={160}
        // Of two rows with one name, only the last would be saved.
        ref={(input) => input?.setCustomValidity(isTaken(name, index) ? 'Another row has this name.' : '')}
        value={name}
        onChange={({ target }) => update(entries.with(index, [target.value, value]))}
      />
      <Box flex={1}>
        <Field
          schema={schema}
          path={[...field.path, name]}
          required
          value={value}
          onChange={(next) => update(entries.with(index, [name, next]))}
        />
      </Box>
    </Group>
  ));
  return (
    <Rows
      field={field}
      rows={rows}
      onAdd={() => update([...entries, ['', '']])}
      onRemove={(index) => update(entries.toSpliced(index, 1))}
    />
  );
}

/** A list of objects that each hold one choice, such as `[{method: 'env'}]`. */
function TagChoices({ tag, schema, value, onChange, path }: FieldProps & { tag: string }): ReactNode {
  const chosen = ((value ?? []) as Fields[]).map((item) => item[tag]);
  return (
    <Choices
      path={path}
      schema={{ ...schema, items: schema.items?.properties?.[tag] }}
      value={chosen}
      onChange={(next) => onChange((next as string[]).map((choice) => ({ [tag]: choice })))}
    />
  );
}

function NestedFields(field: FieldProps): ReactNode {
  const { label, description, error } = useCaption(field);
  const onChange = (next: Fields): void =>
    field.onChange(field.required || Object.values(next).some((value) => value !== undefined) ? next : undefined);
  return (
    <Fieldset legend={label}>
      <Stack gap="sm">
        {description && <Input.Description>{description}</Input.Description>}
        <ObjectFields
          schema={field.schema}
          path={field.path}
          value={(field.value ?? field.schema.default) as Fields | undefined}
          onChange={onChange}
        />
        {error && <Input.Error>{error}</Input.Error>}
      </Stack>
    </Fieldset>
  );
}

function Field(given: FieldProps): ReactNode {
  const field = { ...given, schema: shapeOf(given.schema, given.value) };
  const { type, items, properties, const: only } = field.schema;
  if (isMask(field.value)) return <Masked {...field} />;
  if (only !== undefined && (field.required || field.schema.default !== undefined)) return null;
  const options = only === undefined ? field.schema.enum : [only as string];
  if (options)
    return <Choice {...field} options={options.map((value) => ({ value, label: labelOf(String(value)) }))} />;
  if (type === 'boolean') return <Toggle {...field} />;
  if (type === 'number' || type === 'integer') return <NumberField {...field} />;
  if (type === 'object') return properties ? <NestedFields {...field} /> : <MapField {...field} />;
  if (type !== 'array') return <TextField {...field} />;
  const [tag, ...others] = Object.entries(items?.properties ?? {});
  if (tag?.[1].enum && others.length === 0) return <TagChoices {...field} tag={tag[0]} />;
  if (items?.enum) return <Choices {...field} />;
  const isPlain =
    ['string', 'integer'].includes(items?.type ?? '') && !(field.value as unknown[] | undefined)?.some(isMask);
  return isPlain ? <Lines {...field} /> : <ListField {...field} />;
}

/** An input for each property of an object's schema. */
export function ObjectFields({
  schema,
  path,
  value = {},
  onChange,
}: Omit<FieldProps<Fields>, 'onChange'> & { onChange: (value: Fields) => void }): ReactNode {
  return Object.entries(schema.properties ?? {}).map(([name, property]) => {
    const field = {
      schema: property,
      path: [...path, name],
      value: value[name],
      required: schema.required?.includes(name),
      // The id of one scope means nothing in another.
      onChange: (next: unknown) =>
        onChange({ ...value, [name]: next, ...(name === 'scope' && { scopeId: undefined, apiKeyId: undefined }) }),
    };
    const scope = String(value.scope);
    if (name === 'scopeId' && NAMED_SCOPES.includes(scope)) return <ScopeChoice key={name} {...field} scope={scope} />;
    if (PROVIDER_FIELDS.includes(name)) return <ProviderChoice key={name} {...field} />;
    if (name === 'modelId')
      return <ModelName key={name} {...field} providerName={value.providerName ?? value.providerSlug} />;
    const isUnused = ['scopeId', 'apiKeyId'].includes(name) && scope !== 'apiKey' && field.value === undefined;
    return isUnused ? null : <Field key={name} {...field} />;
  });
}

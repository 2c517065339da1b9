import type pg from 'pg';
import { inputRefused } from '../connectors/action-error.js';
import type { PostgresLink } from './postgres-link.js';

export interface Description {
  parameterTypes: number[];
  /** Absent if the statement gives no rows. */
  columns?: pg.FieldDef[];
}

type Cells = (string | null)[];

/** What the driver calls on a query of one's own. */
interface Handlers {
  submit(wire: pg.Connection): void;
  handleRowDescription?(message: { fields: pg.FieldDef[] }): void;
  handleDataRow?(message: { fields: Cells }): void;
  handleCommandComplete?(message: { text: string }): void;
}

/** What a statement takes and gives, without running it. The server refuses a text that holds several. */
export async function describeStatement(link: PostgresLink, text: string): Promise<Description> {
  const description: Description = { parameterTypes: [] };
  const onParameters = ({ dataTypeIDs }: { dataTypeIDs: number[] }): void =>
    void (description.parameterTypes = dataTypeIDs);
  link.client.connection.on('parameterDescription', onParameters);
  await exchange(link, {
    submit(wire) {
      wire.parse({ name: '', text, types: [] }, true);
      wire.describe({ type: 'S', name: '' }, true);
    },
    handleRowDescription: ({ fields }) => void (description.columns = fields),
  }).finally(() => link.client.connection.off('parameterDescription', onParameters));
  return description;
}

/** Gives the command's tag, such as `UPDATE 3`. What `onRow` throws stops the statement. */
export async function runStatement(
  link: PostgresLink,
  text: string,
  values: Cells,
  onRow: (cells: Cells) => void,
): Promise<string> {
  let tag = '';
  await exchange(link, {
    submit(wire) {
      wire.parse({ name: '', text, types: [] }, true);
      wire.bind({ values }, true);
      wire.execute({}, true);
    },
    handleDataRow({ fields }) {
      try {
        if (!link.failure) onRow(fields);
      } catch (error) {
        link.interrupt(error as Error);
      }
    },
    handleCommandComplete: (message) => void (tag = message.text),
  });
  return tag;
}

function exchange(link: PostgresLink, handlers: Handlers): Promise<void> {
  const refuseCopy = (): void =>
    link.interrupt(inputRefused('COPY has no stream to read or write here.', 'Use SELECT, or INSERT with `params`.'));
  return new Promise((resolve, reject) => {
    const query = {
      ...handlers,
      submit(wire: pg.Connection): void {
        wire.stream.cork();
        handlers.submit(wire);
        wire.sync();
        wire.stream.uncork();
      },
      handleEmptyQuery: () => undefined,
      handleCopyInResponse: refuseCopy,
      handleCopyData: refuseCopy,
      handleError: reject,
      handleReadyForQuery: () => (link.failure ? reject(link.failure) : resolve()),
    };
    link.client.query(query);
  });
}

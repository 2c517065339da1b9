import pg from 'pg';

/** One statement on a connection of its own, to a URL or a `pg` configuration. */
export async function query(database, text, values) {
  const client = new pg.Client(database).on('error', () => {});
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

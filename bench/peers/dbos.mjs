// The workloads on DBOS Transact, called directly: trusted code, no queue, no sandbox and no authentication.
import { DBOS } from '@dbos-inc/dbos-sdk';
import express from 'express';
import { request } from 'undici';

const step = (name, work) => DBOS.runStep(async () => work(), { name });

async function tenSteps(input, work) {
  let value = input;
  for (let i = 1; i <= 10; i++) value = await step(`step${i}`, () => work(value));
  return value;
}

async function post(value) {
  const { body } = await request(`${process.env.OUTSIDE_URL}/add`, { method: 'POST', body: JSON.stringify(value) });
  return body.json();
}

const WORKFLOWS = {
  chain10: (input) => tenSteps(input, ({ n }) => ({ n: n + 1 })),
  writes10: (input) => tenSteps(input, post),
  // The whole map is one step, which is DBOS's fastest way.
  async each1000() {
    const items = await step('items', () => Array.from({ length: 1000 }, (_, i) => ({ i })));
    const rows = await step('map', () => items.map(({ i }) => ({ v: i * 2 })));
    return step('sum', () => ({ sum: rows.reduce((total, row) => total + row.v, 0) }));
  },
};

const app = express().use(express.json());
for (const [name, definition] of Object.entries(WORKFLOWS)) {
  const workflow = DBOS.registerWorkflow(definition, { name });
  app.post(`/${name}`, async ({ body }, response) => response.json(await workflow(body)));
}

// Conductor is opt-in and stays off, as do OTLP export and the admin server.
const systemDatabaseUrl = process.env.DATABASE_URL;
DBOS.setConfig({ name: 'peer', systemDatabaseUrl, enableOTLP: false, runAdminServer: false, logLevel: 'warn' });
await DBOS.launch();
app.listen(Number(process.env.PORT), '127.0.0.1', () => console.log('ready')).keepAliveTimeout = 120_000;

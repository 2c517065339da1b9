import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import { single } from '../support/documents.ts';
import { type Installation, OWNER, type ServerProcess } from '../support/installation.ts';
import { Client } from '../support/client.ts';
import { freePort, Program } from '../support/processes.ts';
import { eventually } from '../support/wait.ts';

export const DOCUMENTS = '/api/v1/knowledge/documents';
export const hasPgBouncer = spawnSync('pgbouncer', ['--version']).status === 0;

export const ownerAt = (server: ServerProcess) => new Client(server.url, { authorization: `Bearer ${OWNER.key}` });

export const readiness = async (server: ServerProcess) => {
  const { status, body } = await ownerAt(server).get('/readyz');
  return status === 200 ? body.status : status;
};

let serial = 0;

/** Runs and uploads, all at once. */
export async function expectWorking(server: ServerProcess, runs = 1) {
  const owner = ownerAt(server);
  const name = `job-${++serial}`;
  await owner.deploy(single(name, 'return 1;'));
  const [upload, ...ran] = await Promise.all([
    owner.post(`${DOCUMENTS}?name=${name}.txt`, 'Aardvarks dig.'),
    ...Array.from({ length: runs }, () => owner.call('run_deployed', { name })),
  ]);
  expect(ran.map(({ output }) => output)).toEqual(Array(runs).fill(1));
  await eventually(async () => (await owner.get(`${DOCUMENTS}/${upload.body.id}`)).body.status === 'indexed');
}

/** Gives the DATABASE_URL that goes through it. */
export async function startPgBouncer(tale: Installation, settings: Record<string, string | number>) {
  const url = new URL(tale.env.DATABASE_URL);
  const port = await freePort();
  const file = join(tale.folder, `pgbouncer-${port}.ini`);
  const all = { listen_addr: '127.0.0.1', listen_port: port, unix_socket_dir: '', auth_type: 'any', ...settings };
  const lines = Object.entries(all).map(([name, value]) => `${name} = ${value}`);
  const database = `* = host=127.0.0.1 port=${url.port} user=${url.username}`;
  writeFileSync(file, ['[databases]', database, '[pgbouncer]', ...lines, ''].join('\n'));
  // It refuses to run as root.
  chmodSync(tale.folder, 0o755);
  const bouncer = new Program('pgbouncer', [...(process.getuid() === 0 ? ['-u', 'nobody'] : []), file]);
  tale.programs.push(bouncer);
  await eventually(() => bouncer.stderr.includes('process up'));
  return Object.assign(url, { port }).href;
}

/** Three primaries. The first has a single slot, so a client that does not follow the cluster gets nowhere. */
export async function startRedisCluster(tale: Installation, password: string) {
  const slots = ['0 0', '1 8000', '8001 16383'];
  const nodes = await Promise.all(slots.map(async () => ({ port: await freePort(), bus: await freePort() })));
  const send = (port: number, command: string) =>
    execFileSync('redis-cli', ['-p', String(port), ...command.split(' ')], {
      encoding: 'utf8',
      env: { ...process.env, REDISCLI_AUTH: password },
    });
  const start = async ({ port, bus }: (typeof nodes)[number]) => {
    const folder = join(tale.folder, `redis-${port}`);
    mkdirSync(folder, { recursive: true });
    const args = `--bind 127.0.0.1 --port ${port} --cluster-port ${bus} --cluster-enabled yes --requirepass ${password}`;
    const node = new Program('redis-server', [...args.split(' '), '--save', '', '--dir', folder]);
    tale.programs.push(node);
    return node.printed('Ready to accept connections');
  };
  let running = await Promise.all(nodes.map(start));
  nodes.forEach(({ port }, index) => {
    send(port, `cluster addslotsrange ${slots[index]}`);
    for (const other of nodes.slice(0, index)) send(port, `cluster meet 127.0.0.1 ${other.port} ${other.bus}`);
  });
  await eventually(() => nodes.every(({ port }) => send(port, 'cluster info').includes('cluster_state:ok')));
  return {
    url: `redis://:${password}@127.0.0.1:${nodes[0].port}`,
    jobsDone: () => send(nodes[0].port, '-c xrange {bull}:runs:events - +').split('completed').length - 1,
    stop: () => Promise.all(running.map((node) => node.stop('SIGKILL'))),
    startAgain: async () => void (running = await Promise.all(nodes.map(start))),
  };
}

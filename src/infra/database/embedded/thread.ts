import { inspect } from 'node:util';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { openEngine } from './engine.js';
import { SharedSession } from './shared-session.js';
import { asBuffer, packet, type ToThread } from './thread-messages.js';

const port = parentPort as MessagePort;
const FATAL_LINE = /\b(?:PANIC|FATAL): +(.*)/;
let fatalMessage: string | undefined;

/** Ends this thread alone. The next one recovers from the log, as PostgreSQL does after a crash. */
function crash(error: unknown): never {
  port.postMessage({ crashed: fatalMessage ?? (error instanceof Error ? error.message : inspect(error)) });
  process.exit(1);
}

const onLog = (line: string): void => void (fatalMessage = FATAL_LINE.exec(line)?.[1] ?? fatalMessage);
const engine = await openEngine(workerData as string, { onLog, onCrash: crash }).catch(crash);

const session = new SharedSession(async (bytes) => {
  const output: Buffer[] = [];
  await engine.execProtocolRawStream(bytes, { syncToFs: false, onRawData: (data) => output.push(Buffer.from(data)) });
  return Buffer.concat(output);
});

let newestId = 0;

port.on('message', (message: ToThread) => {
  if (message === 'close') return void engine.close().then(() => port.close());
  const { id, bytes } = message;
  if (!bytes) return session.close(id);
  if (id <= newestId) return session.receive(id, asBuffer(bytes));
  newestId = id;
  session.open(id, {
    send: (reply) => port.postMessage(...packet(id, reply)),
    drop: () => port.postMessage({ id }),
  });
});
port.postMessage('ready');

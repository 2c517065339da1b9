import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { openEngine } from './engine.js';
import { SharedSession } from './shared-session.js';
import { asBuffer, packet, type ToThread } from './thread-messages.js';

const port = parentPort as MessagePort;
const engine = await openEngine(workerData as string);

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

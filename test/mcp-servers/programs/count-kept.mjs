// On SIGUSR2, says how many of the processes that this one has started are still in its memory. A connection holds its own.
import { subscribe } from 'node:diagnostics_channel';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { isMainThread } from 'node:worker_threads';

const started = [];

function report() {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  console.log(`Kept ${started.filter((reference) => reference.deref()).length} of ${started.length} processes.`);
}

if (isMainThread) {
  subscribe('child_process', (message) => started.push(new WeakRef(message.process)));
  process.on('SIGUSR2', report);
}

import { setTimeout as sleep } from 'node:timers/promises';
import { chance } from './random.mjs';

/** Longer than a worker's lease, so that the other worker takes its runs. */
const LONG_SUSPENSION_MS = 10_000;
/** Long enough for every client to reach its slowest rate of reconnecting. */
const LONG_OUTAGE_MS = 15_000;
const CATCH_UP_MS = 3000;

/** Each worker, Redis and PostgreSQL suffer faults on a schedule of their own, so faults also overlap. */
export class Faults {
  counts = {};
  suspensions = [];

  constructor(servers, seed) {
    Object.assign(this, { servers, seed });
  }

  async inflictUntil(deadline) {
    const { workers, redis, postgres } = this.servers;
    const onWorker = (worker) => ({
      'worker killed': () => restart(worker, 'SIGKILL'),
      'worker suspended past its lease': () => this.suspend(worker, LONG_SUSPENSION_MS),
      'worker suspended briefly': () => this.suspend(worker, 2000),
      'worker stopped': () => restart(worker, 'SIGTERM'),
    });
    await Promise.all([
      ...workers.map((worker, index) => this.repeat(`worker ${index}`, onWorker(worker), 6000, deadline, index)),
      this.repeat(
        'redis',
        {
          'Redis flushed': () => redis.flush(),
          'Redis killed': () => restart(redis, 'SIGKILL', 1000),
          'Redis away for long': () => restart(redis, 'SIGKILL', LONG_OUTAGE_MS),
        },
        8000,
        deadline,
      ),
      this.repeat(
        'postgres',
        {
          'PostgreSQL crashed': () => restart(postgres, 'SIGQUIT', 1000),
          'PostgreSQL restarted': () => restart(postgres, 'SIGINT'),
        },
        12_000,
        deadline,
      ),
    ]);
  }

  /** A worker that was frozen in the middle of a call finishes sending it when it wakes. */
  mayStillSend(doubtedAt) {
    return this.suspensions.some(({ from, until }) => from < doubtedAt && Date.now() < until + CATCH_UP_MS);
  }

  /** Takes the faults in turn, so that even a short run meets the worst ones. */
  async repeat(target, faults, meanGapMs, deadline, firstFault = 0) {
    const names = Object.keys(faults);
    for (let turn = 0; ; turn++) {
      const gapMs = meanGapMs * (0.5 + chance(this.seed, `${target} ${turn}`)) * (turn === 0 ? 0.5 : 1);
      if (Date.now() + gapMs > deadline) return;
      await sleep(gapMs);
      const name = names[(firstFault + turn) % names.length];
      this.counts[name] = (this.counts[name] ?? 0) + 1;
      await faults[name]();
    }
  }

  async suspend({ program }, ms) {
    const suspension = { from: Date.now(), until: Infinity };
    this.suspensions.push(suspension);
    program.child.kill('SIGSTOP');
    await sleep(ms);
    program.child.kill('SIGCONT');
    suspension.until = Date.now();
  }
}

async function restart(server, signal, downMs = 0) {
  const { program } = server;
  if (program.child.exitCode !== null) throw new Error(`A process ended by itself:\n${program.output}`);
  await program.stop(signal);
  await sleep(downMs);
  // tale-mcp refuses to start while its database or Redis is away, and a supervisor tries again.
  for (;;) {
    try {
      return await server.start();
    } catch (error) {
      if (!error.message.includes('cannot be used: ')) throw error;
    }
  }
}

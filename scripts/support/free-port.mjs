import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';

// Below the ports that the system hands to outgoing connections, which could take one while its server starts.
const [LOWEST, LANES, LANE_SIZE] = [11_000, 4, 5000];
// A port stays unbound until its server has started, so test workers draw from separate lanes, and none draws twice.
const first = LOWEST + (Number(process.env.JEST_WORKER_ID ?? 0) % LANES) * LANE_SIZE;
let offset = randomInt(LANE_SIZE);

export async function freePort() {
  for (;;) {
    const port = first + (offset++ % LANE_SIZE);
    const server = createServer().listen(port, '127.0.0.1');
    try {
      await once(server, 'listening');
      await once(server.close(), 'close');
      return port;
    } catch (error) {
      if (error.code !== 'EADDRINUSE') throw error;
    }
  }
}

import { setTimeout as sleep } from 'node:timers/promises';

const LOOK_EVERY_MS = 300;

/** Approves what is asked, and settles each write in doubt from what the receiver saw. */
export class Person {
  /** The decision on each write that was in doubt, by its name. */
  doubts = new Map();

  constructor(caller, receiver, faults) {
    Object.assign(this, { caller, receiver, faults });
  }

  async attend() {
    for (;;) {
      const { approvals } = await this.caller.rest('/api/v1/approvals?limit=200');
      for (const request of approvals) await this.decide(request);
      await sleep(LOOK_EVERY_MS);
    }
  }

  async decide({ id, kind, input, createdAt }) {
    const { write } = input.body;
    const answer = (decision) => this.caller.rest(`/api/v1/approvals/${id}/decision`, decision);
    if (kind === 'approval') {
      this.receiver.approved.add(write);
      await answer({ decision: 'approve' });
    } else if (this.receiver.counts.has(write)) {
      this.doubts.set(write, 'happened');
      await answer({ decision: 'happened', output: { body: { write } } });
    } else if (!this.faults.mayStillSend(createdAt)) {
      this.doubts.set(write, 'resend');
      await answer({ decision: 'resend' });
    }
  }
}

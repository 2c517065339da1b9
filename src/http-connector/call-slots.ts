import { NoRoom } from '../connectors/action-error.js';

/** Most calls end within this, and waiting for one costs far less than suspending the run. */
const PATIENCE_MS = 1000;

interface Line {
  busy: number;
  waiting: Set<() => void>;
}

/** Limits each organization's calls at once, first come first served. */
export class CallSlots {
  private readonly lines = new Map<string, Line>();

  constructor(private readonly size: number) {}

  /** Throws NoRoom if no slot frees up soon. Give the slot back exactly once. */
  async take(organizationId: string): Promise<void> {
    const line = this.lines.get(organizationId) ?? { busy: 0, waiting: new Set() };
    this.lines.set(organizationId, line);
    if (line.busy < this.size) {
      line.busy++;
      return;
    }
    await new Promise<void>((resolve, reject) => {
      const admit = (): void => {
        clearTimeout(timer);
        resolve();
      };
      const timer = setTimeout(() => {
        line.waiting.delete(admit);
        reject(new NoRoom(PATIENCE_MS));
      }, PATIENCE_MS);
      line.waiting.add(admit);
    });
  }

  giveBack(organizationId: string): void {
    const line = this.lines.get(organizationId)!;
    const [admitNext] = line.waiting;
    if (admitNext) {
      line.waiting.delete(admitNext);
      admitNext();
    } else if (--line.busy === 0) {
      this.lines.delete(organizationId);
    }
  }
}

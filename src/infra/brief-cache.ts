import { LRUCache } from 'lru-cache';

// A revoked key, a lowered role or a changed setting must hold in every process within a second.
const TRUST_MS = 500;

/** Lets the callers of one moment share a query. It needs no signal from other processes, since it forgets so soon. */
export class BriefCache<Value> extends LRUCache<string, Promise<Value>> {
  constructor(max: number) {
    super({ max, ttl: TRUST_MS });
  }

  of(key: string, load: () => Promise<Value>): Promise<Value> {
    let value = this.get(key);
    if (!value) this.set(key, (value = load()));
    return value;
  }
}

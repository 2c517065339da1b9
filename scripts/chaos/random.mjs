import { createHash } from 'node:crypto';

/** A number from 0 up to 1 that depends only on the seed and the label, so timing does not change a choice. */
export function chance(seed, label) {
  return createHash('sha256').update(`${seed} ${label}`).digest().readUInt32BE() / 2 ** 32;
}

import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import type { Installation } from './installation.ts';

/** A certificate for `localhost` alone, which is its own authority. */
export function makeCertificate(tale: Installation, name: string) {
  const [cert, key] = ['crt', 'key'].map((ending) => join(tale.folder, `${name}.${ending}`));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost'.split(' ');
  execFileSync('openssl', [...request, '-out', cert, '-keyout', key], { stdio: 'ignore' });
  chmodSync(key, 0o644);
  return { cert, key };
}

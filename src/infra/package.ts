import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** A file that ships in the package, by its path from the package's root. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../../../${path}`, import.meta.url));
}

export const PACKAGE_VERSION: string = (
  JSON.parse(readFileSync(packageFile('package.json'), 'utf8')) as { version: string }
).version;

/** The version of Tale's API contract that we speak. */
export const CONTRACT_VERSION = '3.49.0';

import { hash, verify } from '@node-rs/argon2';

// Keyboards spell the same accented letter in different ways.
const canonical = (password: string): string => password.normalize('NFKC');

export function hashPassword(password: string): Promise<string> {
  return hash(canonical(password));
}

export function matchesPassword(passwordHash: string, password: string): Promise<boolean> {
  return verify(passwordHash, canonical(password));
}

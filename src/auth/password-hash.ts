import { hash, verify } from '@node-rs/argon2';

// Keyboards spell the same accented letter in different ways.
export const canonicalPassword = (password: string): string => password.normalize('NFKC');

export function hashPassword(password: string): Promise<string> {
  return hash(canonicalPassword(password));
}

export function matchesPassword(passwordHash: string, password: string): Promise<boolean> {
  return verify(passwordHash, canonicalPassword(password));
}

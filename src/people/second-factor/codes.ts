import { randomBytes } from 'node:crypto';
import { sha256 } from '../../infra/ids.js';

const RECOVERY_CODE_COUNT = 10;
// Enough that a plain hash of one cannot be searched.
const RECOVERY_CODE_BYTES = 10;

export interface Enrolment {
  secret: string;
  uri: string;
}

/** People type codes with the spaces and hyphens that they were shown, or without. */
const compact = (code: string): string => code.replaceAll(/[\s-]/g, '').toLowerCase();

export async function newEnrolment(issuer: string, email: string): Promise<Enrolment> {
  const { TOTP } = await import('otpauth');
  const totp = new TOTP({ issuer, label: email });
  return { secret: totp.secret.base32, uri: totp.toString() };
}

/** The time step that the code belongs to, if it is within one step of now and later than `lastUsedStep`. */
export async function stepOfCode(secret: string, code: string, lastUsedStep?: number): Promise<number | undefined> {
  const token = compact(code);
  if (!/^\d{6}$/.test(token)) return undefined;
  const { TOTP } = await import('otpauth');
  const totp = new TOTP({ secret });
  const timestamp = Date.now();
  const drift = totp.validate({ token, timestamp, window: 1, afterCounter: lastUsedStep });
  return drift === null ? undefined : totp.counter({ timestamp }) + drift;
}

export function newRecoveryCodes(): string[] {
  return Array.from({ length: RECOVERY_CODE_COUNT }, () =>
    randomBytes(RECOVERY_CODE_BYTES)
      .toString('hex')
      .replaceAll(/(.{5})(?=.)/g, '$1-'),
  );
}

export function hashRecoveryCode(code: string): string {
  return sha256(compact(code));
}

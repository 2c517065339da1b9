import { text } from 'node:stream/consumers';
import { StartError } from '../infra/start-error.js';
import { MAX_PASSWORD_LENGTH } from '../people/dto-fields.js';
import { type PasswordReset, PasswordsService } from '../people/passwords/passwords.service.js';
import { withService } from './with-service.js';

export interface ResetPasswordOptions extends Omit<PasswordReset, 'password'> {
  passwordStdin?: boolean;
}

export async function resetPassword(
  email: string,
  { passwordStdin, clearSecondFactor, keepKeys }: ResetPasswordOptions,
): Promise<void> {
  const given = passwordStdin ? await readPassword() : undefined;
  const password = await withService(PasswordsService, (passwords) =>
    passwords.reset(email, { password: given, clearSecondFactor, keepKeys }),
  );
  const ended = keepKeys ? 'sessions' : 'sessions, API keys and connected assistants';
  console.error(
    `Reset the password${clearSecondFactor ? ' and second factor' : ''} of ${email}, and ended their ${ended}.`,
  );
  if (!passwordStdin) console.log(password);
}

async function readPassword(): Promise<string> {
  const password = (await text(process.stdin)).replace(/[\r\n]+$/, '');
  if (password.length > MAX_PASSWORD_LENGTH || /[\r\n\0]/.test(password)) {
    throw new StartError(`The password must be one line of UTF-8 text, of at most ${MAX_PASSWORD_LENGTH} characters.`);
  }
  return password;
}

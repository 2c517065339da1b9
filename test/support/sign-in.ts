import { type Answer, Client } from './client.ts';
import { type Installation, OWNER } from './installation.ts';

/** A client that carries the session cookie which the answer set. */
export function sessionOf(installation: Installation, answer: Answer) {
  const [cookie] = answer.headers.getSetCookie();
  if (!cookie) throw new Error(`No session was opened: ${answer.status} ${JSON.stringify(answer.body)}`);
  return new Client(installation.server.url, { cookie: cookie.split(';')[0] });
}

/** People from `addMember` have the owner's password. */
export async function signIn(installation: Installation, email = OWNER.email, password = OWNER.password) {
  const answer = await new Client(installation.server.url).post('/api/auth/sign-in', { email, password });
  return sessionOf(installation, answer);
}

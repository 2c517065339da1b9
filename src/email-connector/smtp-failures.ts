import { ActionError, type ActionErrorDetails, OUTAGE } from '../connectors/action-error.js';
import { requestFailure } from '../connectors/upstream-failures.js';
import { Redactor } from '../engine/secrets/redactor.js';
import type { SmtpError } from '../infra/mail/smtp-session.js';
import type { ConnectionUrl } from '../infra/outbound/connection-url.js';
import { OutboundError } from '../infra/outbound/outbound-error.js';
import { authorityOf } from '../infra/outbound/server-sockets.js';

const MAX_REPLY = 500;
const SIGN_IN_FIRST = 530;

/** A server's words, which may echo the sign-in. */
export function shownReply(text: string, { user, password }: ConnectionUrl): string {
  const redactor = new Redactor(password ? [password, `\0${user}\0${password}`] : []);
  return redactor.text(text).slice(0, MAX_REPLY).toWellFormed();
}

/** The step failure for whatever went wrong with a mail server. Only a lost reply to a whole email leaves doubt. */
export function smtpFailure(error: SmtpError, target: ConnectionUrl, hasSentAll = false): ActionError {
  if (error instanceof OutboundError) return requestFailure(error, false);
  const { code, command, responseCode = 0, rejectedErrors } = error;
  const server = authorityOf(target);
  const replies = rejectedErrors?.map(({ recipient, response }) => `${recipient}: ${response}`).join('; ');
  const said = error.name === 'TimeoutError' ? 'no answer came in time' : shownReply(replies ?? error.message, target);
  const isRefusal = responseCode >= 400;
  const fail = (reason: string, message: string, details?: ActionErrorDetails): ActionError =>
    new ActionError(reason, `${message}: ${said.replace(/\.$/, '')}.`, {
      hadNoEffect: isRefusal || !hasSentAll,
      params: isRefusal ? { body: { code: responseCode } } : {},
      ...details,
    });
  if (hasSentAll && !isRefusal) {
    return fail('CONNECTOR_UNREACHABLE', `${server} was sent the email, and did not confirm it`, {
      ...OUTAGE,
      outcomeUnknown: true,
    });
  }
  if (isRefusal && responseCode < 500) return fail('CONNECTOR_UNREACHABLE', `${server} put the email off`, OUTAGE);
  if (code === 'EAUTH' || responseCode === SIGN_IN_FIRST) {
    return fail('CONNECTOR_AUTH', `${server} refused the sign-in`, { hint: 'Check the credential and its rights.' });
  }
  if (command === 'STARTTLS' && isRefusal)
    return fail('CONNECTOR_FAILED', `${server} offers no TLS, which this credential needs`);
  if (code === 'ESTREAM') return fail('CONNECTOR_FAILED', 'An attachment could not be read', { transient: true });
  if (!isRefusal && code !== 'EMESSAGE')
    return fail('CONNECTOR_UNREACHABLE', `The connection to ${server} failed`, OUTAGE);
  const hint =
    command === 'MAIL FROM' && isRefusal ? "The sender is the parameter `from` of the credential's URL." : undefined;
  return fail('CONNECTOR_FAILED', `${server} refused ${replies ? 'every recipient' : 'the email'}`, { hint });
}

import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { SMTPServer, type SMTPServerOptions } from 'smtp-server';
import tlsOptions from 'smtp-server/lib/tls-options.js';

const { key, cert } = tlsOptions();
export const SELF_SIGNED = { key, cert };

const reply = (responseCode: number, message: string) => Object.assign(new Error(message), { responseCode });

/** Refuses a recipient whose address starts with a reply code. */
export class MailServer {
  /** The ends of the next emails: a reply code, or `hang up`, or `silence`. */
  behaviour: { endings?: (number | 'hang up' | 'silence')[] } = {};
  readonly emails: { from: string; to: string[]; source: string; isEncrypted: boolean }[] = [];
  /** The reply code for the next try at each address. */
  readonly rejections = new Map<string, number>();
  readonly passwords: string[] = [];
  private readonly server: SMTPServer;

  constructor(password: string, options: SMTPServerOptions = {}) {
    this.server = new SMTPServer({
      key: SELF_SIGNED.key,
      cert: SELF_SIGNED.cert,
      authOptional: true,
      allowInsecureAuth: true,
      disableReverseLookup: true,
      closeTimeout: 1,
      size: 20 * 2 ** 20,
      onAuth: (login, _session, done) => {
        this.passwords.push(login.password);
        if (login.password === password) done(null, { user: login.username });
        else done(reply(535, `${login.password} is wrong`));
      },
      onRcptTo: ({ address }, _session, done) => {
        const code = this.rejections.get(address) ?? Number(/^\d{3}/.exec(address)?.[0]);
        this.rejections.delete(address);
        done(code ? reply(code, 'Not here') : null);
      },
      onData: (stream, { envelope, secure }, done) => {
        void text(stream).then(
          (source) => {
            const to = envelope.rcptTo.map(({ address }) => address);
            this.emails.push({ from: (envelope.mailFrom as any).address, to, source, isEncrypted: secure });
            const ending = this.behaviour.endings?.shift();
            if (ending === 'hang up') for (const connection of this.server.connections) connection.close();
            else if (ending !== 'silence') done(ending ? reply(ending, 'Not this one') : null);
          },
          () => {},
        );
      },
      ...options,
    }).on('error', () => {});
  }

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  get port() {
    return (this.server.server.address() as AddressInfo).port;
  }

  to(address: string) {
    return this.emails.filter(({ to }) => to.includes(address));
  }

  close() {
    return new Promise<void>((resolve) => this.server.close(resolve));
  }
}

export function headersOf(source: string): Record<string, string> {
  const lines = source
    .slice(0, source.indexOf('\r\n\r\n'))
    .trim()
    .split(/\r\n(?!\s)/);
  return Object.fromEntries(lines.map((line) => line.replaceAll('\r\n', '').split(/: (.*)/s, 2)));
}

export function attachmentsOf(source: string) {
  const boundary = /boundary="(.*)"/.exec(source)[1];
  return source
    .split(`--${boundary}`)
    .slice(1, -1)
    .filter((part) => headersOf(part)['Content-Disposition'])
    .map((part) => ({ headers: headersOf(part), bytes: Buffer.from(part.slice(part.indexOf('\r\n\r\n')), 'base64') }));
}

import { Readable } from 'node:stream';
import { domainToASCII } from 'node:url';
import { Injectable } from '@nestjs/common';
import type { SendMailOptions } from 'nodemailer';
import { withTimeLimit } from '../common/time-limit.js';
import { ActionError, asStepFailure, refusingInput } from '../connectors/action-error.js';
import { ActionRegistry } from '../connectors/action-registry.js';
import type { ActionContext, PreparedCall } from '../connectors/live-action.js';
import { type Protocol, ServerAccess } from '../credentials/server-access.js';
import { type EmailInput, type EmailResult, emailSend, recipientsOf } from '../engine/catalog/built-in/email.js';
import { openFile } from '../files/file-parts.js';
import { findRunFile } from '../files/run-files.js';
import type { StoredFile } from '../files/stored-files.js';
import { Config } from '../infra/config/config.js';
import { Database } from '../infra/database/database.js';
import { sha256 } from '../infra/ids.js';
import { type SmtpError, SmtpSession } from '../infra/mail/smtp-session.js';
import { ServerSockets } from '../infra/outbound/server-sockets.js';
import { shownReply, smtpFailure } from './smtp-failures.js';
import { readSmtpUrl, type SmtpTarget } from './smtp-url.js';

const SIGN_IN_MS = 30_000;
const DEFAULT_LIMIT_MS = 120_000;
/** A part of such a type is not sent as its bytes, but as an email or as parts of its own. */
const COMPOSITE_TYPE = /^(message|multipart)\//i;

/** The live side of email.send. */
@Injectable()
export class EmailActions {
  private readonly protocol: Protocol<SmtpTarget> = {
    kind: 'smtp',
    read: readSmtpUrl,
    test: (target, signal) => this.test(target, signal),
  };

  constructor(
    private readonly access: ServerAccess,
    private readonly sockets: ServerSockets,
    private readonly db: Database,
    private readonly config: Config,
    actions: ActionRegistry,
  ) {
    access.register(this.protocol);
    actions.add({
      definition: emailSend,
      approval: 'default',
      foresee: access.foresight(this.protocol),
      destination: (_input, context) => access.destinationOf(this.protocol, context),
      prepare: (input, context) => this.prepare(emailSend.readInput(input), context),
    });
  }

  private async prepare(input: EmailInput, context: ActionContext): Promise<PreparedCall> {
    const { run, timeoutMs = DEFAULT_LIMIT_MS } = context;
    const { credential, target } = await this.access.serverOf(this.protocol, context);
    const found = (input.attachments ?? []).map((reference) => findRunFile(this.db, run, reference));
    const files = await Promise.all(found).catch((error: unknown) => {
      throw asStepFailure(error);
    });
    const mail = this.compose(input, files, target, context.idempotencyKey());
    const leastBytes = Math.floor((files.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0) * 4) / 3);
    const freeRoom = await this.access.takeRoom(run, credential);
    const session = await this.open(target, AbortSignal.timeout(Math.min(SIGN_IN_MS, timeoutMs))).catch(
      (error: unknown) => {
        freeRoom();
        throw error;
      },
    );
    return {
      meta: { credential: credential.record.name },
      release: () => {
        session.close();
        freeRoom();
      },
      send: async (signal): Promise<EmailResult> => {
        try {
          const { accepted, rejectedErrors = [] } = await withTimeLimit(signal, timeoutMs, (limited) =>
            session.send(mail, limited, leastBytes),
          );
          const rejected = rejectedErrors.map(({ recipient = '', responseCode = 0, response = '' }) => ({
            address: recipient,
            code: responseCode,
            message: shownReply(response, target),
          }));
          return { messageId: mail.messageId, accepted, rejected };
        } catch (error) {
          throw smtpFailure(error as SmtpError, target, session.hasSentAll);
        }
      },
    };
  }

  private compose(
    input: EmailInput,
    files: StoredFile[],
    { sender }: SmtpTarget,
    key: string,
  ): SendMailOptions & { messageId: string } {
    const { env, publicUrl } = this.config;
    const domain = domainToASCII(sender?.address.split('@')[1] ?? '') || new URL(publicUrl).hostname;
    return {
      ...refusingInput(() => recipientsOf(input)),
      from: sender ?? env.SMTP_FROM,
      subject: input.subject,
      text: input.text,
      html: input.html,
      // The same on every try, so that a mail program can drop a copy.
      messageId: `<${sha256(key).slice(0, 32)}@${domain}>`,
      attachments: files.map((file) => ({
        filename: file.name,
        contentType: COMPOSITE_TYPE.test(file.mediaType) ? 'application/octet-stream' : file.mediaType,
        content: Readable.from(openFile(this.db, file), { objectMode: false }),
      })),
    };
  }

  private async test(target: SmtpTarget, signal: AbortSignal): Promise<void> {
    const session = await this.open(target, signal);
    session.close();
    if (!target.user || session.isSignedIn) return;
    const hint = 'Use its port for submission, or take the user name and the password out of the URL.';
    throw new ActionError('CONNECTOR_AUTH', `${target.host} offers no sign-in, so the password is not used.`, { hint });
  }

  private async open(target: SmtpTarget, signal: AbortSignal): Promise<SmtpSession> {
    try {
      const connection = await this.sockets.open(target, signal);
      return await SmtpSession.open({ ...target.options, connection }, signal);
    } catch (error) {
      throw smtpFailure(error as SmtpError, target);
    }
  }
}

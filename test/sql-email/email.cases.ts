import { randomBytes } from 'node:crypto';
import { describe, expect, test } from '@jest/globals';
import { attachmentsOf, headersOf } from '../support/mail-server.ts';
import { runStep } from '../support/steps.ts';
import { bank, mail, owner, send, tale } from './world.ts';

const retry = { attempts: 3, delayMs: 0 };

export function emailCases() {
  describe('email.send', () => {
    test('sends both bodies, and reports the recipients that were refused', async () => {
      const to = ['Lovelace, Ada <ada@example.com>', '550@example.com'];
      const run = await send({ to, cc: 'bo@example.com', text: 'One\n.\nTwo', html: '<b>Three</b>' });
      const [email] = mail.to('ada@example.com');
      expect(run.output).toEqual({
        messageId: headersOf(email.source)['Message-ID'],
        accepted: ['ada@example.com', 'bo@example.com'],
        rejected: [{ address: '550@example.com', code: 550, message: expect.stringContaining('Not here') }],
      });
      expect(email).toMatchObject({ from: 'shop@example.com', to: run.output.accepted, isEncrypted: true });
      expect(headersOf(email.source)).toMatchObject({
        From: 'Shop <shop@example.com>',
        Cc: 'bo@example.com',
        Subject: 'Hello',
      });
      expect(email.source).toMatch(/One\r\n\.\r\nTwo.*<b>Three<\/b>/s);
    });

    test('a subject stays one text', async () => {
      await send({ to: 'subjects@example.com', subject: 'Hi\r\nBcc: eve@example.com' });
      await send({ to: 'subjects@example.com', subject: '=?utf-8?Q?a?=' });
      const [broken, encoded] = mail.to('subjects@example.com').map(({ source }) => headersOf(source));
      expect([broken.Subject, broken.Bcc]).toEqual(['Hi Bcc: eve@example.com', undefined]);
      expect(encoded.Subject).toBe(`=?UTF-8?B?${btoa('=?utf-8?Q?a?=')}?=`);
    });

    test.each([
      [{ to: 'a@example.com, eve@example.com' }, 'not one email address'],
      [{ to: 'a@example.com\r\nBcc: eve@example.com' }, 'not one email address'],
      [{ cc: 'Eve <eve@example.com>, A <a@example.com>' }, 'not one email address'],
      [{ text: '{{ ({ path: "package.json" }) }}' }, 'must be'],
      [{ attachments: '{{ [{ path: "package.json" }] }}' }, 'storageId'],
      [{ attachments: [{ storageId: 'blob_none', path: 'package.json' }] }, 'no such stored file'],
      [{ to: ['550@example.com', '551@example.com'] }, 'refused every recipient: 550@example.com: 550'],
    ])('%j sends nothing', async (input, message) => {
      const before = mail.emails.length;
      const run = await send({ to: 'a@example.com', ...input }, { retry });
      expect(run).toMatchObject({ failure: { message: expect.stringContaining(message) }, effects: [] });
      expect(mail.emails).toHaveLength(before);
    });

    test('an email that is put off is sent again under its id, and a refused one is not', async () => {
      mail.behaviour.endings = [451, 554];
      const run = await send({ to: 'later@example.com' }, { retry });
      expect(run).toMatchObject({
        failure: { reason: 'CONNECTOR_FAILED', params: { body: { code: 554 } } },
        effects: [],
      });
      const ids = mail.to('later@example.com').map(({ source }) => headersOf(source)['Message-ID']);
      expect(ids).toEqual([ids[0], ids[0]]);
    });

    test.each(['hang up', 'silence'] as const)(
      'a whole email that is met with %s waits for a person',
      async (ending) => {
        const to = `${ending.replace(' ', '-')}@example.com`;
        mail.behaviour.endings = [ending];
        expect(await send({ to }, { retry, timeoutMs: ending === 'silence' ? 1500 : 60_000 })).toMatchObject({
          waitingFor: 'in_doubt',
        });
        expect(mail.to(to)).toHaveLength(1);
      },
    );

    describe('attachments', () => {
      const bytes = randomBytes(600_000);
      const download = async () => {
        bank.on('/noise.bin', (_request, response) => response.end(bytes));
        return (await runStep(owner, 'http.get', { url: bank.url('/noise.bin'), responseType: 'file' })).output.body;
      };

      test('arrive byte for byte, whatever their names and types', async () => {
        const file = await download();
        const odd = { ...file, name: 'a"\r\nBcc: eve.eml', contentType: 'message/rfc822' };
        await send({ to: 'files@example.com', attachments: [file, odd] });
        const parts = attachmentsOf(mail.to('files@example.com')[0].source);
        expect(parts.map((part) => part.bytes.equals(bytes))).toEqual([true, true]);
        expect(parts[0].headers['Content-Disposition']).toBe('attachment; filename=noise.bin');
        expect(parts[1].headers.Bcc).toBeUndefined();
      });

      test('that are too large for the server, or break off, send nothing', async () => {
        const file = await download();
        const tooLarge = await send({ to: 'unsent@example.com', attachments: Array(30).fill(file) });
        expect(tooLarge).toMatchObject({ failure: { message: expect.stringContaining('size larger') }, effects: [] });
        await tale.sql('DELETE FROM stored_file_parts WHERE file_id = $1 AND index = 2', [file.storageId]);
        const broken = await send({ to: 'unsent@example.com', attachments: [file] });
        expect(broken).toMatchObject({
          failure: { message: expect.stringContaining('could not be read') },
          effects: [],
        });
        expect(mail.to('unsent@example.com')).toEqual([]);
      });
    });
  });
}

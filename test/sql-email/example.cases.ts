import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { strFromU8, unzipSync } from 'fflate';
import { ok } from '../support/client.ts';
import { attachmentsOf } from '../support/mail-server.ts';
import { runLive, runStep } from '../support/steps.ts';
import { bank, database, mail, owner } from './world.ts';

export function exampleCases() {
  test('the example joins a CSV with SQL rows, and mails them as XLSX', async () => {
    await database.sql(`CREATE TABLE invoices (number text, customer text, due date, total numeric(10, 2));
      INSERT INTO invoices VALUES ('001', 'Ada', '2027-03-01', 19.90), ('002', '=1+1', '2027-03-02', 50),
        ('003', 'Zoë', '2027-03-31', 7.5), ('004', 'Not due', '2027-04-01', 1)`);
    const csv = `invoice,amount\r\n001,19.90\r\n${'002,0.01\r\n'.repeat(2500)}`;
    bank.on('/payments.csv', (_request, response) => response.setHeader('content-type', 'text/csv').end(csv));
    await ok(
      owner.post('/api/v1/credentials', { name: 'bank', kind: 'bearer', baseUrl: bank.url(''), secret: 'bank-token' }),
    );
    const automation = readFileSync(new URL('../../examples/overdue-report.yaml', import.meta.url), 'utf8');
    expect(await owner.call('validate_automation', { automation })).toMatchObject({ errors: [], warnings: [] });
    await owner.deploy(automation);

    const overdue = [
      { number: '002', customer: '=1+1', due: '2027-03-02', owed: 25 },
      { number: '003', customer: 'Zoë', due: '2027-03-31', owed: 7.5 },
    ];
    const run = await runLive(owner, 'overdue-report', { to: 'books@example.com', dueBy: '2027-03-31' });
    expect(run).toMatchObject({ status: 'success', output: { overdue } });
    const [{ headers, bytes }] = attachmentsOf(mail.to('books@example.com')[0].source);
    expect(headers['Content-Type']).toMatch(/spreadsheetml\.sheet;\s+name=overdue-2027-03-31\.xlsx/);
    expect(strFromU8(unzipSync(bytes)['xl/worksheets/sheet1.xml'])).not.toContain('<f>');
    bank.on('/mailed.xlsx', (_request, response) => response.end(bytes));
    const mailed = await runStep(owner, 'http.get', { url: bank.url('/mailed.xlsx'), responseType: 'file' });
    expect((await runStep(owner, 'file.read', { file: mailed.output.body, as: 'xlsx' })).output.rows).toEqual(overdue);
  });
}

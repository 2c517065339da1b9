# Store a credential named `bank`, a postgres one named `shop` and an smtp one named `mail`.
# An admin lifts approval for it: the act `grant` of the setting automation-approval/overdue-report, with the type email.send.
version: 1
name: overdue-report
description: Joins the bank's CSV of payments with the invoices in a SQL database, and emails the overdue ones as an XLSX spreadsheet.

inputs:
  type: object
  required: [to, dueBy]
  properties:
    to: { type: string, format: email }
    dueBy: { type: string, format: date }

nodes:
  - id: statement
    type: http.get
    credential: bank
    retry: { attempts: 3 }
    input: { url: /payments.csv, responseType: file }

  - id: payments
    type: file.read
    repeatUntil: output.next === null
    collect: true
    input:
      file: "{{ nodes.statement.output.body }}"
      as: csv
      offset: "{{ previous?.next ?? 0 }}"

  - id: invoices
    type: sql.query
    credential: shop
    retry: { attempts: 3 }
    input:
      sql: SELECT number, customer, due, total FROM invoices WHERE due <= $1 ORDER BY due, number
      params: ["{{ input.dueBy }}"]

  # CSV cells and `numeric` columns are both text. Whole cents add up exactly.
  - id: overdue
    type: transform
    input:
      payments: "{{ nodes.payments.output.flatMap((page) => page.rows) }}"
      invoices: "{{ nodes.invoices.output.rows }}"
    code: |
      const cents = (text) => {
        if (!/^-?\d+(\.\d\d?)?$/.test(text)) throw new Error(`"${text}" is not an amount`);
        return Math.round(Number(text) * 100);
      };
      const paid = new Map();
      for (const { invoice, amount } of input.payments) paid.set(invoice, (paid.get(invoice) ?? 0) + cents(amount));
      return input.invoices
        .map(({ number, customer, due, total }) => ({ number, customer, due, owed: (cents(total) - (paid.get(number) ?? 0)) / 100 }))
        .filter(({ owed }) => owed > 0);

  - id: sheet
    type: file.create
    when: nodes.overdue.output.length > 0
    input:
      name: overdue-{{ input.dueBy }}.xlsx
      rows: "{{ nodes.overdue.output }}"

  - id: mail
    type: email.send
    credential: mail
    retry: { attempts: 5, delayMs: 60000 }
    input:
      to: "{{ input.to }}"
      subject: "Overdue invoices: {{ nodes.overdue.output.length }}"
      text: These were due by {{ input.dueBy }}, and are not paid in full.
      attachments: ["{{ nodes.sheet.output }}"]

output:
  overdue: "{{ nodes.overdue.output }}"

tests:
  - name: mails what is still owed after part payments
    input: &march { to: books@example.com, dueBy: "2027-03-31" }
    mocks:
      statement:
        body: { name: payments.csv, contentType: text/csv, text: "invoice,amount\n001,19.90\n002,0.10\n002,0.20\n" }
      invoices: &invoices
        rows:
          - { number: "001", customer: Ada, due: "2027-03-01", total: "19.90" }
          - { number: "002", customer: Bo, due: "2027-03-02", total: "50.00" }
        rowCount: 2
    expect:
      output: { overdue: [{ number: "002", customer: Bo, due: "2027-03-02", owed: 49.7 }] }
      effects:
        - connector: email.send
          inputIncludes: { to: books@example.com, subject: "Overdue invoices: 1", attachments: [{ name: overdue-2027-03-31.xlsx }] }

  - name: sends nothing when all is paid
    input: *march
    mocks:
      statement:
        body: { name: payments.csv, contentType: text/csv, text: "invoice,amount\n001,19.90\n002,50\n" }
      invoices: *invoices
    expect:
      output: { overdue: [] }
      nodes: { mail: skipped }

  - name: fails on an amount that it would misread
    input: *march
    mocks:
      statement:
        body: { name: payments.csv, contentType: text/csv, text: "invoice,amount\n001,\"19,90\"\n" }
      invoices: *invoices
    expect:
      failure: { node: overdue, message: is not an amount }

# Store credentials named `shop` and `crm`, each with its API's base URL.
# An admin lifts approval for it: the act `grant` of the setting automation-approval/customer-sync, with the type http.send.
version: 1
name: customer-sync
description: Copies every customer from the shop to the CRM, page by page, and reports those that the CRM did not take.

inputs:
  type: object
  required: [notify]
  properties:
    notify: { type: string, description: Email of the member who hears of bad records. }

concurrency:
  limit: 1

nodes:
  - id: pages
    type: block
    repeatUntil: "!output.next"
    collect: true
    nodes:
      - id: page
        type: http.get
        credential: shop
        retry: { attempts: 3 }
        input:
          url: /customers
          query: { limit: 100, cursor: "{{ previous?.next }}" }

      # With `idempotent`, `retry` covers an `ok: false` too, and a PUT that a crash cut off is sent again without a person.
      - id: put
        type: http.send
        credential: crm
        forEach: "{{ nodes.page.output.body.data }}"
        concurrency: 20
        onItemError: continue
        idempotent: true
        retry: { attempts: 3, delayMs: 500 }
        failWhen: output.body.ok === false
        input:
          method: PUT
          url: /contacts/{{ encodeURIComponent(item.id) }}
          body: { name: "{{ item.name }}", email: "{{ item.email }}" }
    output:
      next: "{{ nodes.page.output.body.next }}"
      copied: "{{ nodes.page.output.body.data.length - nodes.put.errors.length }}"
      bad: |-
        {{ nodes.put.errors.map((error) => ({
          id: nodes.page.output.body.data[error.index].id,
          why: error.body?.error ?? error.message,
        })) }}

  - id: summary
    type: transform
    code: |
      const pages = nodes.pages.output;
      return { copied: pages.reduce((sum, page) => sum + page.copied, 0), bad: pages.flatMap((page) => page.bad) };

  - id: report
    type: notify.member
    when: nodes.summary.output.bad.length > 0
    input:
      to: ["{{ input.notify }}"]
      title: "Customers that were not copied: {{ nodes.summary.output.bad.length }}"
      message: The output of {{ run.url }} lists them.

output: "{{ nodes.summary.output }}"

tests:
  - name: follows the cursor and reports a bad record
    input: &notify { notify: ops@example.com }
    sequences:
      page:
        - body: { data: [{ id: c1, name: Ada, email: ada@example.com }, { id: c2, name: Bo, email: bo }], next: p2 }
        - body: { data: [{ id: c3, name: Cy, email: cy@example.com }], next: null }
      put:
        - body: { ok: true }
        - body: { ok: false, error: Not an email }
        - body: { ok: true }
    expect:
      output: { copied: 2, bad: [{ id: c2, why: Not an email }] }
      effects:
        - { connector: http.send, inputIncludes: { url: /contacts/c3, body: { name: Cy } } }
        - { connector: notify.member, inputIncludes: { title: "Customers that were not copied: 1" } }

  - name: stays quiet when the shop has no customers
    input: *notify
    mocks:
      page: { body: { data: [], next: null } }
    expect:
      output: { copied: 0, bad: [] }
      nodes: { report: skipped }

  - name: fails rather than copy half the list
    input: *notify
    failures: { page: HTTP 500 }
    expect:
      failure: { node: page }

# Store a credential named `books` with your accounting API's base URL, and set the variable `finance_team` to a team's name.
# An admin lifts approval for it: the act `grant` of the setting automation-approval/expense-approval, with the type http.send.
version: 1
name: expense-approval
description: Asks a manager about an expense, asks the finance team if the deadline passes, and books the decision.

inputs:
  type: object
  required: [expenseId, amount, manager]
  properties:
    expenseId: { type: string, pattern: "^[A-Za-z0-9-]+$" }
    amount: { type: number, exclusiveMinimum: 0 }
    manager: { type: string, description: Email of the member who is asked first. }
    hours: { type: number, exclusiveMinimum: 0, description: How long the manager has. Default 48. }

labels: { expense: "{{ input.expenseId }}" }

nodes:
  - id: manager
    type: human.ask
    input:
      question: Pay {{ input.amount }} for expense {{ input.expenseId }}?
      to: "{{ input.manager }}"
      choices: [Approve, Decline]
      timeoutSeconds: "{{ (input.hours ?? 48) * 3600 }}"

  - id: finance
    type: human.ask
    when: nodes.manager.output.timedOut
    input:
      question: "{{ input.manager }} did not answer in time. Pay {{ input.amount }} for expense {{ input.expenseId }}?"
      to: "{{ vars.finance_team }}"
      choices: [Approve, Decline]
      timeoutSeconds: 432000

  # `join: any` lets it run when `finance` was not asked. Silence approves nothing.
  - id: decision
    type: transform
    join: any
    code: |
      const { answer, by, timedOut } = nodes.finance.output ?? nodes.manager.output;
      return { status: timedOut ? 'expired' : answer === 'Approve' ? 'approved' : 'declined', by };

  - id: book
    type: http.send
    credential: books
    idempotent: true
    retry: { attempts: 3 }
    input:
      method: PUT
      url: /expenses/{{ input.expenseId }}/decision
      body: "{{ nodes.decision.output }}"

output: "{{ nodes.decision.output }}"

tests:
  - name: books the manager's answer
    input: &expense { expenseId: E-7, amount: 120, manager: manager@example.com }
    mocks:
      manager: { answer: Approve, by: manager@example.com, timedOut: false }
    expect:
      nodes: { finance: skipped }
      effects:
        - connector: http.send
          inputIncludes: { url: /expenses/E-7/decision, body: { status: approved, by: manager@example.com } }

  - name: asks the finance team after the deadline
    input: *expense
    vars: &team { finance_team: Finance }
    mocks:
      manager: &silence { answer: null, by: null, timedOut: true }
      finance: { answer: Decline, by: finance@example.com, timedOut: false }
    expect:
      output: { status: declined, by: finance@example.com }

  - name: approves nothing when nobody answers
    input: *expense
    vars: *team
    mocks: { manager: *silence, finance: *silence }
    expect:
      output: { status: expired, by: null }

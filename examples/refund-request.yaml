# Store a credential named `shop` whose base URL is your shop's API.
# By default each refund also waits for approval; the approval policy can lift that.
version: 1
name: refund-request
description: Refunds an order. Above 100 it first asks a person, and it never refunds more than was paid.

inputs:
  type: object
  required: [orderId, amount, reason]
  additionalProperties: false
  properties:
    orderId: { type: string, pattern: "^[A-Za-z0-9-]+$" }
    amount: { type: number, exclusiveMinimum: 0 }
    reason: { type: string, maxLength: 2000 }

# Two requests for one order must not both see it unrefunded.
concurrency:
  limit: 1
  key: "{{ input.orderId }}"

nodes:
  - id: order
    type: http.get
    credential: shop
    retry: { attempts: 3 }
    input:
      url: /orders/{{ input.orderId }}

  - id: checked
    type: transform
    input:
      order: "{{ nodes.order.output.body }}"
      amount: "{{ input.amount }}"
    code: |
      const left = Math.round((input.order.paid - input.order.refunded) * 100) / 100;
      if (!(input.amount <= left)) throw new Error(`Only ${left} is left to refund`);
      return { needsReview: input.amount > 100 };

  - id: review
    type: human.ask
    when: nodes.checked.output.needsReview
    input:
      question: "Refund {{ input.amount }} on order {{ input.orderId }}? Reason: {{ input.reason }}"
      choices: [Refund, Decline]

  - id: refund
    type: http.send
    credential: shop
    when: "!nodes.checked.output.needsReview || nodes.review.output?.answer === 'Refund'"
    input:
      method: POST
      url: /orders/{{ input.orderId }}/refunds
      body: { amount: "{{ input.amount }}", reason: "{{ input.reason }}" }

  - id: declined
    type: notify.member
    elseOf: refund
    input:
      to: [run-starter]
      title: A refund was declined
      message: Order {{ input.orderId }}

output:
  refunded: "{{ nodes.refund.output !== null }}"
  declined: "{{ nodes.declined.output !== null }}"

tests:
  - name: refunds a small amount without asking
    input: { orderId: A-1001, amount: 40, reason: Arrived damaged }
    mocks:
      order: &paid { body: { paid: 250, refunded: 0 } }
    expect:
      output: { refunded: true, declined: false }
      nodes: { review: skipped }
      effects:
        - connector: http.send
          inputIncludes: { url: /orders/A-1001/refunds, body: { amount: 40 } }

  - name: refunds a large amount after a yes
    input: &large { orderId: A-1001, amount: 250, reason: Never arrived }
    mocks:
      order: *paid
      review: { answer: Refund }
    expect:
      output: { refunded: true, declined: false }

  - name: sends nothing after a no
    input: *large
    mocks:
      order: *paid
      review: { answer: Decline }
    expect:
      output: { refunded: false, declined: true }
      nodes: { declined: ran }
      effects:
        - { connector: http.send, absent: true }

  - name: refuses more than is left
    input: *large
    mocks:
      order: { body: { paid: 250, refunded: 200 } }
    expect:
      failure: { node: checked, message: only 50 is left }

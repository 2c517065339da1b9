# Needs no set-up: it only computes.
#   tale-mcp run examples/invoice-totals.yaml --input '{"lines":[{"description":"Support","quantity":3,"unitPrice":80}]}'
version: 1
name: invoice-totals
description: Totals an invoice in whole cents, with a discount and tax.

inputs:
  type: object
  required: [lines]
  additionalProperties: false
  properties:
    lines:
      type: array
      minItems: 1
      items:
        type: object
        required: [description, quantity, unitPrice]
        properties:
          description: { type: string }
          quantity: { type: number, exclusiveMinimum: 0 }
          unitPrice: { type: number, minimum: 0 }
    discountPercent: { type: number, minimum: 0, maximum: 100 }
    taxPercent: { type: number, minimum: 0 }

nodes:
  - id: priced
    type: transform
    input:
      lines: "{{ input.lines }}"
    code: |
      // toFixed drops the binary noise that would round 1.005 down.
      return input.lines.map((line) => ({
        description: line.description,
        cents: Math.round(Number((line.quantity * line.unitPrice * 100).toFixed(4))),
      }));

  - id: totals
    type: transform
    input:
      lines: "{{ nodes.priced.output }}"
      discountPercent: "{{ input.discountPercent ?? 0 }}"
      taxPercent: "{{ input.taxPercent ?? 0 }}"
    code: |
      const percentOf = (cents, percent) => Math.round(Number(((cents * percent) / 100).toFixed(4)));
      const subtotal = input.lines.reduce((sum, line) => sum + line.cents, 0);
      const discount = percentOf(subtotal, input.discountPercent);
      const tax = percentOf(subtotal - discount, input.taxPercent);
      return {
        subtotal: subtotal / 100,
        discount: discount / 100,
        tax: tax / 100,
        total: (subtotal - discount + tax) / 100,
      };

output: "{{ nodes.totals.output }}"

tests:
  - name: takes the discount off before tax
    input:
      lines:
        - { description: Support, quantity: 3, unitPrice: 80 }
        - { description: Hosting, quantity: 1, unitPrice: 60 }
      discountPercent: 10
      taxPercent: 20
    expect:
      output: { subtotal: 300, discount: 30, tax: 54, total: 324 }

  - name: rounds each line to a cent
    input:
      lines:
        - { description: Stamps, quantity: 3, unitPrice: 0.1 }
        - { description: Fuel, quantity: 1, unitPrice: 1.005 }
    expect:
      outputIncludes: { total: 1.31 }

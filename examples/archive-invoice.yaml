# Store credentials named `shop` and `books`, each with its API's base URL.
# An admin lifts approval for it: the act `grant` of the setting automation-approval/archive-invoice, with the type http.send.
version: 1
name: archive-invoice
description: Downloads an order's invoice as a PDF file, and uploads it unchanged to the books.

inputs:
  type: object
  required: [orderId]
  properties:
    orderId: { type: string, pattern: "^[A-Za-z0-9-]+$" }

nodes:
  # A sign-in page also comes with the status 200.
  - id: invoice
    type: http.get
    credential: shop
    retry: { attempts: 3 }
    failWhen: "!output.body.contentType.startsWith('application/pdf')"
    input: { url: "/orders/{{ input.orderId }}/invoice", responseType: file }

  - id: upload
    type: http.send
    credential: books
    input:
      method: POST
      url: /receipts
      multipart: { reference: "{{ input.orderId }}", document: "{{ nodes.invoice.output.body }}" }

output:
  receiptId: "{{ nodes.upload.output.body.id }}"
  size: "{{ nodes.invoice.output.body.size }}"

tests:
  - name: uploads the file that it downloaded
    input: &order { orderId: A-1001 }
    mocks:
      invoice:
        body: &pdf { name: A-1001.pdf, contentType: application/pdf, base64: JVBERi0xLjcKJeLjz9MK }
      upload: { body: { id: rcpt_7 } }
    expect:
      output: { receiptId: rcpt_7, size: 15 }
      effects:
        - connector: http.send
          inputIncludes: { multipart: { reference: A-1001, document: *pdf } }

  - name: uploads nothing when the shop answers with a page
    input: *order
    mocks:
      invoice:
        body: { name: invoice.html, contentType: text/html, text: "<h1>Sign in</h1>" }
    expect:
      failure: { node: invoice }
      effects: [{ connector: http.send, absent: true }]

# Store credentials named `printer` and `shop`, each with its API's base URL. The printer must reach this server at TALE_URL.
# An admin lifts approval for it: the act `grant` of the setting automation-approval/print-order, with the type http.send.
version: 1
name: print-order
description: Gives an order to a printer, waits to be called back with the proof, and cancels the job if anything after that fails.

inputs:
  type: object
  required: [orderId]
  properties:
    orderId: { type: string, pattern: "^[A-Za-z0-9-]+$" }

labels: { order: "{{ input.orderId }}" }

nodes:
  # Say `idempotent` of a POST only if the service honours the Idempotency-Key header.
  - id: job
    type: http.send
    credential: printer
    idempotent: true
    retry: { attempts: 3 }
    input:
      method: POST
      url: /jobs
      body: { reference: "{{ input.orderId }}", callbackUrl: "{{ run.callbackUrl() }}" }

  # A "try": the first node in it that fails ends the block, and the run goes on.
  - id: finish
    type: block
    onError: continue
    nodes:
      - id: proof
        type: wait.callback
        failWhen: output.timedOut || output.payload.status !== 'ready'
        input: { timeoutSeconds: 86400 }

      - id: attach
        type: http.send
        credential: shop
        idempotent: true
        retry: { attempts: 3 }
        input:
          method: PUT
          url: /orders/{{ input.orderId }}/proof
          body: { jobId: "{{ nodes.job.output.body.id }}", url: "{{ nodes.proof.output.payload.proofUrl }}" }

  - id: undo
    type: http.send
    credential: printer
    when: nodes.finish.error
    idempotent: true
    retry: { attempts: 5 }
    input:
      method: DELETE
      url: /jobs/{{ encodeURIComponent(nodes.job.output.body.id) }}

  # Without this, a run that was undone would count as a success.
  - id: give_up
    type: transform
    when: nodes.undo.output
    code: |
      throw new Error(`The job was cancelled, because ${nodes.finish.error.message}`);

output:
  jobId: "{{ nodes.job.output.body.id }}"

tests:
  - name: attaches the proof to the order
    input: &order { orderId: A-1001 }
    mocks: &proof_is_ready
      job: &job { body: { id: job_7 } }
      proof: { payload: { status: ready, proofUrl: "https://printer.example.com/7.pdf" }, timedOut: false }
    expect:
      output: { jobId: job_7 }
      nodes: { undo: skipped }
      effects:
        - connector: http.send
          inputIncludes: { url: /orders/A-1001/proof, body: { url: "https://printer.example.com/7.pdf" } }

  - name: cancels the job when the shop refuses the proof
    input: *order
    mocks: *proof_is_ready
    failures: { attach: The order is closed }
    expect:
      failure: { node: give_up, message: because attach failed }
      effects:
        - &cancels { connector: http.send, inputIncludes: { method: DELETE, url: /jobs/job_7 } }

  - name: cancels the job when the printer never calls back
    input: *order
    mocks:
      job: *job
      proof: { payload: null, timedOut: true }
    expect:
      failure: { node: give_up, message: because proof failed }
      effects: [*cancels]

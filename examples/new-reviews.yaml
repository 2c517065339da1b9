# Store credentials named `shop` and `chat`, each with its API's base URL, and give it a schedule trigger.
# An admin lifts approval for it: the act `grant` of the setting automation-approval/new-reviews, with the type http.send.
version: 1
name: new-reviews
description: Polls the shop's latest reviews, and posts each new one to the chat once.

# Two polls at once would both find the same reviews new.
concurrency:
  limit: 1

nodes:
  - id: latest
    type: http.get
    credential: shop
    retry: { attempts: 3 }
    input:
      url: /reviews

  - id: fresh
    type: automation.unseen
    input:
      key: reviews
      ids: "{{ nodes.latest.output.body.map((review) => review.id) }}"

  # Each review is marked right after its post, so the next poll tries only those that failed.
  - id: each
    type: block
    forEach: "{{ nodes.fresh.output.ids.map((id) => nodes.latest.output.body.find((review) => review.id === id)) }}"
    onItemError: continue
    nodes:
      - id: post
        type: http.send
        credential: chat
        input:
          method: POST
          url: /messages
          body: { text: "{{ item.stars }}/5: {{ item.text }}" }

      - id: mark
        type: automation.mark_seen
        input: { key: reviews, ids: ["{{ item.id }}"] }

output:
  posted: "{{ nodes.fresh.output.ids.length - nodes.each.errors.length }}"
  failed: "{{ nodes.each.errors.map((error) => nodes.fresh.output.ids[error.index]) }}"

tests:
  - name: posts only what is new, and marks it
    input: {}
    mocks: &one_is_new
      latest: { body: [{ id: r2, stars: 2, text: Came late }, { id: r1, stars: 5, text: Lovely }] }
      fresh: { ids: [r2] }
    expect:
      output: { posted: 1, failed: [] }
      effects:
        - { connector: http.send, inputIncludes: { body: { text: "2/5: Came late" } } }
        - { connector: http.send, inputIncludes: { body: { text: "5/5: Lovely" } }, absent: true }
        - { connector: automation.mark_seen, inputIncludes: { ids: [r2] } }

  - name: leaves a review that it could not post to the next poll
    input: {}
    mocks: *one_is_new
    failures: { post: HTTP 503 }
    expect:
      output: { posted: 0, failed: [r2] }
      effects:
        - { connector: automation.mark_seen, absent: true }

# Store credentials named `news` and `chat`, each with its base URL, and give it a schedule trigger.
# An admin lifts approval for it: the act `grant` of the setting automation-approval/news-feed, with the type http.send.
version: 1
name: news-feed
description: Polls an RSS or Atom feed, and posts each new entry to the chat once, oldest first.

# Two polls at once would both find the same entries new.
concurrency:
  limit: 1

nodes:
  - id: download
    type: http.get
    credential: news
    retry: { attempts: 3 }
    input: { url: /feed.xml, responseType: file }

  - id: feed
    type: file.read
    input: { file: "{{ nodes.download.output.body }}", as: xml }

  # Children are always lists, so a feed with one entry reads like a feed with fifty.
  - id: entries
    type: transform
    code: |
      const { rss, feed } = nodes.feed.output.value;
      if (!rss && !feed) throw new Error('This is neither RSS nor Atom.');
      const text = (elements) => elements?.[0].$text;
      return ((rss ? rss.channel[0].item : feed.entry) ?? []).toReversed().map((entry) => {
        const page = entry.link?.find((link) => (link['@rel'] ?? 'alternate') === 'alternate');
        const link = page?.['@href'] ?? page?.$text ?? '';
        const title = text(entry.title) ?? '';
        return { id: text(entry.guid ?? entry.id) || link || title, title, link };
      });

  - id: fresh
    type: automation.unseen
    input:
      key: entries
      ids: "{{ nodes.entries.output.map((entry) => entry.id) }}"

  - id: each
    type: block
    forEach: "{{ nodes.fresh.output.ids.map((id) => nodes.entries.output.find((entry) => entry.id === id)) }}"
    nodes:
      - id: post
        type: http.send
        credential: chat
        input:
          method: POST
          url: /messages
          body: { text: "{{ item.title }} {{ item.link }}" }

      - id: mark
        type: automation.mark_seen
        input: { key: entries, ids: ["{{ item.id }}"] }

output:
  posted: "{{ nodes.fresh.output.ids }}"

tests:
  - name: posts only the new item of an RSS feed
    input: {}
    mocks:
      download:
        body:
          name: feed.xml
          contentType: application/rss+xml
          text: |
            <rss version="2.0"><channel>
              <item><guid isPermaLink="false">2</guid><title>Q&amp;A</title><link>https://example.com/2</link></item>
              <item><guid>1</guid><title>Hello</title><link>https://example.com/1</link></item>
            </channel></rss>
      fresh: { ids: ["2"] }
    expect:
      output: { posted: ["2"] }
      effects:
        - { connector: http.send, inputIncludes: { body: { text: "Q&A https://example.com/2" } } }
        - { connector: automation.mark_seen, inputIncludes: { ids: ["2"] } }

  - name: reads an Atom feed with one entry
    input: {}
    mocks:
      download:
        body:
          name: feed.xml
          contentType: application/atom+xml
          text: |
            <feed xmlns="http://www.w3.org/2005/Atom"><entry>
              <id>urn:3</id><title type="text">Alone</title>
              <link rel="edit" href="https://example.com/edit/3"/><link href="https://example.com/3"/>
            </entry></feed>
    expect:
      effects:
        - { connector: http.send, inputIncludes: { body: { text: "Alone https://example.com/3" } } }

# Give it a schedule trigger whose `input` holds `repository` and `projectId`.
# For a private repository, store a bearer credential for https://api.github.com.
version: 1
name: github-issues-to-tasks
description: Keeps a task for each open GitHub issue, and reads only what changed since the last run.

inputs:
  type: object
  required: [repository, projectId]
  properties:
    repository: { type: string, pattern: "^[\\w.-]+/[\\w.-]+$", description: owner/name }
    projectId: { type: string, minLength: 1 }

concurrency:
  limit: 1
  key: "{{ input.repository }}"

nodes:
  - id: cursor
    type: automation.read_position
    input:
      key: "{{ input.repository }}"

  - id: changed
    type: http.get
    retry: { attempts: 3, delayMs: 5000 }
    input:
      url: https://api.github.com/repos/{{ input.repository }}/issues
      query:
        since: "{{ nodes.cursor.output.value ?? '2008-01-01T00:00:00Z' }}"
        sort: updated
        direction: asc
        per_page: 100

  # GitHub lists pull requests among the issues.
  - id: tasks
    type: task.upsert
    forEach: "{{ nodes.changed.output.body.filter((issue) => !issue.pull_request) }}"
    input:
      projectId: "{{ input.projectId }}"
      externalSystem: github
      externalId: "{{ input.repository }}#{{ item.number }}"
      title: "{{ item.title }}"
      description: "{{ item.body ?? '' }}"
      externalUrl: "{{ item.html_url }}"

  # Listed after `tasks`, so the cursor moves only once every task is written.
  - id: advance
    type: automation.save_position
    when: nodes.changed.output.body.length > 0
    input:
      key: "{{ input.repository }}"
      value: "{{ nodes.changed.output.body.at(-1).updated_at }}"
      revision: "{{ nodes.cursor.output.revision }}"

output:
  synced: "{{ nodes.tasks.output.length }}"

tests:
  - name: files issues, not pull requests, and moves the cursor
    input: &repository { repository: acme/shop, projectId: proj_1 }
    mocks: &two_changes
      changed:
        body:
          - number: 12
            title: Checkout fails on Safari
            body: null
            html_url: https://github.com/acme/shop/issues/12
            updated_at: "2027-01-04T08:00:00Z"
          - number: 13
            title: Fix checkout
            pull_request: {}
            updated_at: "2027-01-04T09:30:00Z"
    expect:
      output: { synced: 1 }
      effects:
        - connector: task.upsert
          inputIncludes: { externalId: "acme/shop#12", title: Checkout fails on Safari }
        - connector: automation.save_position
          inputIncludes: { value: "2027-01-04T09:30:00Z" }

  - name: writes nothing when nothing changed
    input: *repository
    mocks:
      changed: { body: [] }
    expect:
      output: { synced: 0 }
      nodes: { advance: skipped }

  - name: keeps the cursor when a task cannot be written
    input: *repository
    mocks: *two_changes
    failures:
      tasks: The project is archived
    expect:
      failure: { node: tasks }
      effects:
        - { connector: automation.save_position, absent: true }

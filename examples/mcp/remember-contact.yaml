# Keeps notes on contacts in @modelcontextprotocol/server-memory, registered as `memory`.
# mcp-servers.json beside this file holds that server's tools, so `tale-mcp test examples/mcp` needs no server.
version: 1
name: remember-contact
description: Adds a note to a contact, and creates the contact if it is new.
inputs:
  type: object
  properties:
    name: { type: string }
    note: { type: string }
  required: [name, note]
nodes:
  - id: known
    type: mcp.memory.open_nodes
    input:
      names: ['{{ input.name }}']
  - id: create
    type: mcp.memory.create_entities
    when: '{{ nodes.known.output.entities.length === 0 }}'
    input:
      entities:
        - name: '{{ input.name }}'
          entityType: contact
          observations: ['{{ input.note }}']
  - id: add
    type: mcp.memory.add_observations
    elseOf: create
    input:
      observations:
        - entityName: '{{ input.name }}'
          contents: ['{{ input.note }}']
output:
  isNew: '{{ nodes.known.output.entities.length === 0 }}'
  earlierNotes: '{{ nodes.known.output.entities[0]?.observations ?? [] }}'
tests:
  - name: a new contact is created
    input: { name: Acme, note: Prefers email }
    mocks:
      known: { entities: [], relations: [] }
    expect:
      output: { isNew: true, earlierNotes: [] }
      nodes: { create: ran, add: skipped }
  - name: a known contact gets another note
    input: { name: Acme, note: Pays late }
    mocks:
      known:
        entities: [{ name: Acme, entityType: contact, observations: [Prefers email] }]
        relations: []
    expect:
      output: { isNew: false, earlierNotes: [Prefers email] }
      effects:
        - connector: mcp.memory.add_observations
          input: { observations: [{ entityName: Acme, contents: [Pays late] }] }

import { actionsReference } from './actions-page.js';
import { SKILL, STEP_BY_STEP } from './agent-guides.js';
import { authoringReference } from './authoring-page.js';
import { languageReference } from './language-page.js';
import { validationReference } from './validation-page.js';

const WRITERS = {
  authoring: authoringReference,
  language: () =>
    `# The automation language\n\n${languageReference('The topic `actions` lists the built-in ones.')}\n\n${STEP_BY_STEP}\n`,
  actions: () => `# Built-in actions\n\n${actionsReference('##')}\n`,
  validation: () => validationReference({ withFixes: true }),
  skill: () => SKILL,
};

export type EngineTopic = keyof typeof WRITERS;

export const ENGINE_TOPICS: Record<EngineTopic, string> = {
  authoring: 'Enough to write, test and deploy most automations.',
  language: 'Every field and limit of a document, agents and children, mock runs, and edits to a saved version.',
  actions: 'Every built-in action, with the meaning of each field.',
  validation: 'How to read a validation result, and every error and warning with its fix.',
  skill: 'A short skill file: how to create, change and debug automations safely.',
};

const written = new Map<EngineTopic, string>();

/** The Markdown of a get_docs topic. */
export function topicDocs(topic: EngineTopic): string {
  const text = written.get(topic) ?? WRITERS[topic]();
  written.set(topic, text);
  return text;
}

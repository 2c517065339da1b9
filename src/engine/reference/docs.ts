import { actionsReference } from './actions-page.js';
import { AUTHORING_LOOP, SKILL } from './agent-guides.js';
import { languageReference } from './language-page.js';
import { validationReference } from './validation-page.js';

const WRITERS = {
  authoring: () => `# Writing automations\n\n${AUTHORING_LOOP}\n\n${languageReference(actionsReference('####'))}\n`,
  validation: validationReference,
  skill: () => SKILL,
};

export type EngineTopic = keyof typeof WRITERS;

export const ENGINE_TOPICS: Record<EngineTopic, string> = {
  authoring: 'How to write, test and deploy an automation: the language, every built-in action, and examples.',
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

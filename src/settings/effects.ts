export const RISKS = ['low', 'high', 'critical'] as const;
export type Risk = (typeof RISKS)[number];

/** What a change can do beyond storing a value. The names and risks are Tale's. */
export const EFFECTS = {
  'may-lock-out-members': { risk: 'critical', meaning: 'Members may be unable to sign in or work until they act.' },
  'signs-out-members': { risk: 'critical', meaning: 'Some sessions end at once, or sooner when idle.' },
  'removes-human-approval': { risk: 'critical', meaning: 'Something that waited for a person no longer does.' },
  'requires-empty-corpus': { risk: 'critical', meaning: 'It applies only while knowledge holds no document.' },
  're-embeds-documents': { risk: 'critical', meaning: 'Every document is embedded again.' },
  'restart-required': { risk: 'critical', meaning: 'It takes effect when each server process next starts.' },
  irreversible: { risk: 'critical', meaning: 'Changing the setting back does not undo it.' },
  'erases-personal-data': { risk: 'critical', meaning: 'Data about people is deleted.' },
  'staged-cooldown': { risk: 'critical', meaning: 'It takes effect after a waiting period.' },
  'changes-serving-account': { risk: 'high', meaning: 'Model calls go to another endpoint or account.' },
  'breaks-dependents': { risk: 'high', meaning: 'Something that relies on this resource stops working.' },
  'reaches-vendor': { risk: 'high', meaning: 'A request goes to the provider.' },
  'sends-email': { risk: 'high', meaning: 'People are sent an email.' },
  'revokes-access': { risk: 'high', meaning: 'Someone loses access.' },
  'ends-running-work': { risk: 'high', meaning: 'Work under way is stopped.' },
} as const satisfies Record<string, { risk: Risk; meaning: string }>;

export type Effect = keyof typeof EFFECTS;

export function riskOf(baseRisk: Risk, effects: readonly Effect[]): Risk {
  const risks = [baseRisk, ...effects.map((effect) => EFFECTS[effect].risk)];
  return RISKS.findLast((risk) => risks.includes(risk)) as Risk;
}

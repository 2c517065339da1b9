import { Refusal } from '../common/refusal.js';

export function deploymentEditorsOnly(deed: string): Refusal {
  return new Refusal('forbidden', 'FORBIDDEN_INSTANCE_ADMIN', `Only a deployment editor can ${deed}.`, {
    hint: 'The operator lists them in TALE_DEPLOYMENT_EDITORS; by default it is the first owner.',
  });
}

// The table of every route and tool, with an installation to call it on. The benchmark times the same table.
import { randomUUID } from 'node:crypto';
import { FakeProvider } from '../support/fake-provider.ts';
import { Installation } from '../support/installation.ts';
import { Loopback } from '../support/loopback.ts';
import { signIn } from '../support/sign-in.ts';
import { ROLES, type Row } from './calls.ts';
import { callersOf } from './cast.ts';
import { CONNECTION_ROUTES } from './connection-routes.ts';
import {
  type Caller,
  furnish,
  HOME_FIXTURES,
  ORGANIZATION_FIXTURES,
  PROJECT_FIXTURES,
  type Scene,
} from './fixtures.ts';
import { PEOPLE_ROUTES } from './people-routes.ts';
import { TOOLS } from './tools.ts';
import { WORK_ROUTES } from './work-routes.ts';

export { PUBLIC_ROUTES } from './people-routes.ts';

export const GUARDED_ROUTES = [...PEOPLE_ROUTES, ...CONNECTION_ROUTES, ...WORK_ROUTES];
export const ROWS = [...GUARDED_ROUTES, ...TOOLS];

const ranksAtLeast = (role: string, who: string) => ROLES.indexOf(role as any) <= ROLES.indexOf(who as any);

export const isAdmitted = ({ who, only }: Row, { role, door }: Caller) =>
  ranksAtLeast(role, who) && door === (only ?? door);

/** One organization with a member of each role and one of each fixture, both of its own and in a project. */
export class Stage {
  tale: Installation;
  model: FakeProvider;
  outside: Loopback;
  members: Caller[];
  ours: Scene;
  ourProject: Scene;

  static async set(env: Record<string, string> = {}) {
    const [model, outside] = await Promise.all([FakeProvider.start(), Loopback.start()]);
    const tale = await Installation.start({
      TALE_ALLOW_PRIVATE_HOSTS: `${model.host},${outside.host}`,
      TALE_MCP_OAUTH: 'true',
      TALE_METRICS_TOKEN: randomUUID(),
      ...env,
    });
    const slug = 'default';
    const firstOwner = Object.assign(tale.owner, (await tale.owner.get('/api/v1/me')).body.user);
    const cast = ROLES.map((role) => callersOf(tale, role, slug, role === 'owner' ? firstOwner : undefined));
    const members = (await Promise.all(cast)).flat();
    const [owner, app] = members;
    const bare = { tale, model, outside, slug, owner, app, caller: owner };
    const shared = await furnish(bare, { ...ORGANIZATION_FIXTURES, ...PROJECT_FIXTURES });
    const [ours, ourProject] = await Promise.all(
      [undefined, shared.projectId].map((home) => furnish({ ...shared, home }, HOME_FIXTURES)),
    );
    return Object.assign(new Stage(), { tale, model, outside, members, ours, ourProject });
  }

  sceneOf({ label }: Row) {
    return /\/projects\/\{|in a project/.test(label) ? this.ourProject : this.ours;
  }

  /** The caller, or a further session of theirs if the call would end it. */
  async clientFor({ subject }: Row, caller: Caller) {
    return subject.endsWith('/sign-out') && caller.door === 'signed-in' ? signIn(this.tale, caller.email) : caller;
  }

  async close() {
    await this.tale.close();
    this.model.close();
    this.outside.close();
  }
}

import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { FakeProvider } from '../support/fake-provider.ts';
import { Installation, OWNER } from '../support/installation.ts';
import { Loopback } from '../support/loopback.ts';
import { signIn } from '../support/sign-in.ts';
import { type Caller, ROLES, type Row } from './calls.ts';
import { callersOf, naming, nobody, storedRows } from './cast.ts';
import { CONNECTION_ROUTES } from './connection-routes.ts';
import { furnish, HOME_FIXTURES, MARKER, ORGANIZATION_FIXTURES, PROJECT_FIXTURES, type Scene } from './fixtures.ts';
import { hiddenProjectCases } from './hidden-project.cases.ts';
import { PEOPLE_ROUTES, PUBLIC_ROUTES } from './people-routes.ts';
import { KIND_WRITERS, TOOLS } from './tools.ts';
import { WORK_ROUTES } from './work-routes.ts';

const GUARDED_ROUTES = [...PEOPLE_ROUTES, ...CONNECTION_ROUTES, ...WORK_ROUTES];
const ROWS = [...GUARDED_ROUTES, ...TOOLS];
const byLabel = (rows: Row[]) => rows.map((row) => [row.label, row] as const);

let tale: Installation;
let model: FakeProvider;
let outside: Loopback;
let members: Caller[];
/** An owner of another organization. */
let strangers: Caller[];
let ours: Scene;
let ourProject: Scene;

beforeAll(async () => {
  [model, outside] = await Promise.all([FakeProvider.start(), Loopback.start()]);
  tale = await Installation.start({
    TALE_ALLOW_PRIVATE_HOSTS: `${model.host},${outside.host}`,
    TALE_METRICS_TOKEN: randomUUID(),
    NODE_OPTIONS: `--import ${new URL('probe.js', import.meta.url).href}`,
  });
  const slug = 'default';
  const firstOwner = Object.assign(tale.owner, (await tale.owner.get('/api/v1/me')).body.user);
  const cast = ROLES.map((role) => callersOf(tale, role, slug, role === 'owner' ? firstOwner : undefined));
  members = (await Promise.all(cast)).flat();
  strangers = await callersOf(tale, 'owner', 'elsewhere');
  const [owner, app] = members;
  const bare = { tale, model, outside, slug, owner, app, caller: owner };
  const shared = await furnish(bare, { ...ORGANIZATION_FIXTURES, ...PROJECT_FIXTURES });
  [ours, ourProject] = await Promise.all(
    [undefined, shared.projectId].map((home) => furnish({ ...shared, home }, HOME_FIXTURES)),
  );
});

afterAll(async () => {
  await tale.close();
  await model.close();
  outside.close();
});

const printed = (word: string) => tale.server.stdout.match(new RegExp(`(?<=^${word} ).*`, 'gm')) ?? [];
const subjectsOf = (rows: Row[]) => [...new Set(rows.map(({ subject }) => subject))].sort();
const sceneOf = ({ label }: Row) => (/\/projects\/\{|in a project/.test(label) ? ourProject : ours);
const nameOf = ({ role = 'nobody', door = 'credential' }: Caller) => `${role} (${door})`;
const ranksAtLeast = (role: string, who: string) => ROLES.indexOf(role as any) <= ROLES.indexOf(who as any);
const isAdmitted = ({ who, only }: Row, { role, door }: Caller) => ranksAtLeast(role, who) && door === (only ?? door);

/** Everyone by key, and signed in too where the two differ. */
const triedBy = ({ only }: Row, callers: Caller[]) => callers.filter(({ door }) => only || door === 'key');

/** A session is no credential at all where a key is asked for. */
const refusalOf = ({ only }: Row, { door }: Caller) =>
  !door || (only === 'key' && door !== 'key') ? 'unauthenticated' : 'forbidden';

async function send(row: Row, scene: Scene, caller: Caller) {
  const endsSession = row.subject.endsWith('/sign-out') && caller.door === 'signed-in';
  return row.send(scene, endsSession ? await signIn(tale, caller.email) : caller);
}

describe('the table holds', () => {
  test('every route of the application, and no other', () => {
    expect([...new Set(printed('ROUTE'))].sort()).toEqual(subjectsOf([...PUBLIC_ROUTES, ...GUARDED_ROUTES]));
  });

  test('every tool and every kind of setting', async () => {
    const { tools } = (await tale.owner.rpc('tools/list')).result;
    expect(tools.map(({ name }) => name).sort()).toEqual(subjectsOf(TOOLS));
    const { kinds } = await tale.owner.call('get_settings');
    expect(kinds.flatMap(({ kind, available }) => (available ? kind : []))).toEqual(Object.keys(KIND_WRITERS));
  });
});

describe('refused', () => {
  let before: Set<string>;
  beforeAll(async () => void (before = await storedRows(tale)));

  test.each(byLabel(ROWS))('%s', async (_label, row) => {
    const refused = [nobody(tale), ...triedBy(row, members).filter((member) => !isAdmitted(row, member))];
    const stranger = strangers.find(({ door }) => door === (row.only ?? 'key'));
    const attempts: [string, Caller, string][] = [
      ...refused.map((caller): [string, Caller, string] => [nameOf(caller), caller, refusalOf(row, caller)]),
      ['another organization', stranger, row.elsewhere],
    ];
    // Keys and accounts belong to no organization, so their routes ignore the slug.
    if (!/\/api\/auth\/|api-keys|oauth/.test(row.subject)) {
      attempts.push(['another organization, naming ours', naming(stranger, ours.slug), 'forbidden']);
    }
    const replies = await Promise.all(attempts.map(([, caller]) => send(row, sceneOf(row), caller)));
    expect(attempts.map(([name], index) => `${name}: ${replies[index].outcome}`)).toEqual(
      attempts.map(([name, , outcome]) => `${name}: ${outcome}`),
    );
    const ourMarks = [MARKER, OWNER.email, members[0].id];
    expect(replies.filter(({ text }) => ourMarks.some((mark) => text.includes(mark)))).toEqual([]);
  });

  test('none of that changed, deleted or added to anything of ours', async () => {
    const after = await storedRows(tale);
    const { organization } = (await ours.owner.get('/api/v1/me')).body;
    const theirIds = [strangers[0].id, (await strangers[0].get('/api/v1/me')).body.organization.id];
    const ourIds = [
      organization.id,
      ...[ours, ourProject].flatMap((scene) =>
        Object.entries(scene).flatMap(([key, id]) => (key.endsWith('Id') ? id : [])),
      ),
    ];
    expect([...before].filter((row) => !after.has(row) && !theirIds.some((id) => row.includes(id)))).toEqual([]);
    expect([...after].filter((row) => !before.has(row) && ourIds.some((id) => row.includes(id)))).toEqual([]);
  });
});

test("a conversation and its run are its person's alone", async () => {
  const { conversationId, privateRunId } = ours;
  const admin = members.find(({ role }) => role === 'admin');
  for (const row of ROWS.filter(({ subject }) =>
    /conversations\/|v1\/runs\/\{runId}(\/record)?$|^get_run/.test(subject),
  )) {
    const { outcome } = await row.send({ ...ours, conversationId, runId: privateRunId }, admin);
    expect([row.label, outcome]).toEqual([row.label, 'absent']);
  }
});

hiddenProjectCases(() => ({ tale, model, outside }), ROWS);

describe('admitted', () => {
  test.each(byLabel(PUBLIC_ROUTES))('%s, to anyone', async (_label, row) => {
    const reply = await row.send(await furnish(sceneOf(row), row.fresh ?? []), nobody(tale));
    expect(reply).toMatchObject({ outcome: row.gives ?? 'ok' });
  });

  test.each(byLabel(ROWS))('%s', async (_label, row) => {
    const expected = row.gives ?? 'ok';
    const attempt = async (caller: Caller) => {
      const { outcome, text } = await send(row, await furnish({ ...sceneOf(row), caller }, row.fresh ?? []), caller);
      expect(`${nameOf(caller)}: ${outcome === expected ? outcome : text}`).toBe(`${nameOf(caller)}: ${expected}`);
    };
    const admitted = triedBy(row, members).filter((member) => isAdmitted(row, member));
    if (row.inTurn) for (const caller of admitted) await attempt(caller);
    else await Promise.all(admitted.map(attempt));
  });
});

test('none of these calls reached the pool from inside a transaction', () => {
  expect([...new Set(printed('POOL'))]).toEqual([]);
});

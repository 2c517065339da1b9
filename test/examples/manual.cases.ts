import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from '@jest/globals';
import { OWNER } from '../support/installation.ts';
import { Program } from '../support/processes.ts';
import { tale, tutorialPort } from './world.ts';

const read = (path: string) => readFileSync(path, 'utf8');
const PAGES = readdirSync('docs').flatMap((file) => (file.endsWith('.md') ? `docs/${file}` : []));
const proseOf = (page: string) => read(page).replaceAll(/```.*?```/gs, '');

function linksOf(page: string): string[] {
  return [...proseOf(page).replaceAll(/`.*?`/g, '').matchAll(/]\((?!https?:)(.*?)\)/g)].map(([, link]) =>
    link.startsWith('#') ? page + link : posix.join(page, '..', link),
  );
}

const anchorsOf = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

/** In what a page shows, an ellipsis stands for any text. */
const patternOf = (shown: string) =>
  new RegExp(`^${shown.replaceAll(/[$()*+.?[\\\]^{|}]/g, '\\$&').replaceAll('…', '[^]*')}$`);

export function manualCases() {
  test("the tutorial's commands print what it shows", async () => {
    const page = read('docs/tutorial.md')
      .replaceAll(/\b4000\b/g, String(tutorialPort))
      .replaceAll('http://127.0.0.1:3000', tale.server.url)
      .replace('<key>', OWNER.key)
      .replace('<password>', OWNER.password);
    const [start, ...steps] = [...page.matchAll(/```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?/gs)];
    expect(start[1]).toBe(`TALE_ALLOW_PRIVATE_HOSTS=127.0.0.1:${tutorialPort} npm start\n`);

    // Its last line stops the billing API, which would otherwise hold the output open.
    const script = ['exec 2>&1\n', ...steps.map(([, commands]) => `${commands}echo NEXT\n`)].join('');
    const shell = new Program('sh', ['-c', script], { TMPDIR: tale.folder });
    await shell.ended;
    expect(shell.stdout.split('NEXT\n').slice(0, -1)).toEqual(
      steps.map(([, , shown = '']) => expect.stringMatching(patternOf(shown))),
    );
  });

  test("the README's automation passes its test and deploys", async () => {
    const [, automation] = /```yaml\n(.*?)```/s.exec(read('README.md'));
    expect(await tale.owner.call('deploy_automation', { automation })).toMatchObject({
      triggers: { stripe: { change: 'added' } },
      live: expect.arrayContaining([expect.objectContaining({ node: 'book', approval: 'waits' })]),
    });
  });

  test('the README links every page, and the index every recipe', () => {
    const recipes = readdirSync('examples').flatMap((file) => (file === 'README.md' ? [] : `examples/${file}`));
    expect(linksOf('README.md')).toEqual(expect.arrayContaining(PAGES));
    expect(linksOf('examples/README.md')).toEqual(expect.arrayContaining(recipes));
  });

  test('every link leads to a file, and to a heading in it', () => {
    const broken = (page: string) =>
      linksOf(page).filter((link) => {
        const [path, anchor] = link.split('#');
        return !existsSync(path) || (anchor && !anchorsOf(path).includes(anchor));
      });
    const pages = ['README.md', 'CONTRIBUTING.md', 'CHANGELOG.md', 'examples/README.md', ...PAGES];
    expect(pages.flatMap((page) => broken(page).map((link) => `${page}: ${link}`))).toEqual([]);
  });
}

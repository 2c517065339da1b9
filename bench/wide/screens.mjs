// Every screen of the console and each of its tabs, from navigation until nothing is left to load or draw.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';

const ROUTES = readFileSync(new URL('../../console/src/shell/routes.ts', import.meta.url), 'utf8');
const PATHS = ROUTES.match(/(?<=')\/.*(?=':)/g);

const isEndless = (request) => /\/live$|\/stream\b|waitMs=/.test(request.url());

export class Window {
  loading = new Set();

  static async signedIn(browser, url, { cookie }) {
    const context = await browser.newContext({ baseURL: url, viewport: { width: 1360, height: 860 } });
    const [, name, value] = /(.*?)=(.*)/.exec(cookie);
    await context.addCookies([{ name, value, url }]);
    return new Window(await context.newPage());
  }

  constructor(page) {
    this.page = page;
    page.on('request', (request) => isEndless(request) || this.loading.add(request));
    for (const end of ['requestfinished', 'requestfailed']) page.on(end, (request) => this.loading.delete(request));
  }

  async clear() {
    await this.page.goto('about:blank');
    this.loading.clear();
  }

  async open(url) {
    await this.page.goto(url, { waitUntil: 'commit' });
    await this.settled();
  }

  async settled() {
    const { page, loading } = this;
    do {
      if (loading.size > 0) await once(page, 'requestfinished');
      await page.waitForFunction(() => document.querySelector('h1') && !document.querySelector('[aria-label=Loading]'));
      await page.evaluate(() => new Promise((resolve) => requestIdleCallback(resolve)));
    } while (loading.size > 0);
    const [heading] = await page.locator('h1').allTextContents();
    if (heading === 'Not found') throw new Error(`${page.url()} is no screen.`);
  }

  /** The URLs of the tabs other than the first. */
  async furtherTabs(url) {
    await this.open(url);
    const urls = [];
    for (const tab of (await this.page.getByRole('tablist').first().getByRole('tab').all()).slice(1)) {
      await tab.click();
      urls.push(new URL(this.page.url()).search);
    }
    return urls;
  }
}

function urlIn({ ours }, template) {
  const values = { ...ours, id: ours.approvalId, key: 'password_policy', organizationId: 'any' };
  if (template.includes('mcp-servers')) values.name = ours.server;
  return template.replaceAll(/:(\w+)/g, (_, parameter) => values[parameter]);
}

export async function screenCases(browser, stages) {
  const windows = new Map();
  for (const stage of stages)
    windows.set(stage, await Window.signedIn(browser, stage.tale.server.url, stage.ours.app.headers));
  const templates = [];
  for (const path of PATHS) {
    const queries = await windows.get(stages[0]).furtherTabs(urlIn(stages[0], path));
    templates.push(path, ...queries.map((query) => path + query));
  }
  return templates.map((template) => ({
    name: `screen ${template}`,
    async prepare(stage) {
      for (const window of windows.values()) await window.clear();
      return () => windows.get(stage).open(urlIn(stage, template));
    },
  }));
}

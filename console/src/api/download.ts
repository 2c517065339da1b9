import { send } from './client';

/** Saves what a route answers. A plain link could not name the organization, or show a refusal. */
export async function download(path: string, filename: string): Promise<void> {
  const content = await (await send(new Request(path))).blob();
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

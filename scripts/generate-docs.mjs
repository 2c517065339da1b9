// Writes the pages of docs/ that come from the engine's own definitions. It reads the built code.
import { mkdirSync, writeFileSync } from 'node:fs';
import { manualPages } from '../dist/src/engine/reference/manual-pages.js';

const folder = new URL('../docs/', import.meta.url);
mkdirSync(folder, { recursive: true });
for (const [name, text] of Object.entries(manualPages())) writeFileSync(new URL(name, folder), text);

import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { asObject } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import { Refusal } from '../../common/refusal.js';
import { parseDocument, type ParsedDocument, type ParseOptions } from '../../engine/document/parse-document.js';
import { decodeText, knownCharset, NotTextError } from '../../engine/values/charset.js';
import { PINS_FILE_NAME } from '../pins/pins-file-name.js';

export interface SourceFile {
  path: string;
  parsed: ParsedDocument;
  /** The automation's name, if the file parses and has one. */
  name?: string;
  /** False for a file such as package.json that happens to lie in the folder. */
  looksLikeAutomation: boolean;
}

/** A charset that the user may give, and the option that gives it. */
export interface CharsetOption {
  flag: string;
  charset?: string;
}

const EXTENSION = /\.(ya?ml|json)$/i;
// Several keys count, so that a document with one of them misspelt or broken is still checked.
const AUTOMATION_KEY = /^(nodes?|tests|inputs|output)$/i;
const AUTOMATION_TEXT = /\b(nodes?|tests)["']?\s*:/i;

export function badArgument(message: string, hint?: string): Refusal {
  return new Refusal('invalid', 'INVALID_ARGUMENTS', message, { hint });
}

export function noAutomationIn(paths: readonly string[]): Refusal {
  return badArgument(`No automation is in ${paths.join(', ')}.`, 'It is a .yaml, .yml or .json file with `nodes`.');
}

/** Reports a path that the system refuses as the caller's mistake. */
function reading<Result>(path: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (error instanceof Refusal) throw error;
    throw badArgument(code === 'ENOENT' ? `${path} does not exist.` : `${path} cannot be read: ${message}`);
  }
}

export function isFolder(path: string): boolean {
  return reading(path, () => statSync(path).isDirectory());
}

export function charsetOption(flag: string, charset: string | undefined): CharsetOption {
  if (charset === undefined || knownCharset(charset)) return { flag, charset };
  throw badArgument(`${flag}: the charset "${charset}" is unknown.`, 'Name one such as windows-1252 or shift_jis.');
}

export function readText(path: string, option?: CharsetOption, maxBytes: number = LIMITS.valueBytes): string {
  return reading(path, () => {
    if (statSync(path).size > maxBytes) {
      throw badArgument(`${path} is larger than ${maxBytes / 2 ** 20} MiB.`);
    }
    try {
      return decodeText(readFileSync(path), option);
    } catch (error) {
      if (!(error instanceof NotTextError)) throw error;
      const or = option ? `, or name its charset, as in ${option.flag} windows-1252` : '';
      throw badArgument(`${path} ${error.message}.`, `Save it as UTF-8${or}.`);
    }
  });
}

export function formatOf(path: string): ParseOptions['format'] {
  if (!EXTENSION.test(path)) return undefined;
  return /\.json$/i.test(path) ? 'json' : 'yaml';
}

/** The YAML and JSON files of a folder, by name. Hidden entries and node_modules are left out. */
export function listFiles(folder: string, recursive: boolean): string[] {
  return reading(folder, () => readdirSync(folder, { withFileTypes: true }))
    .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules' && name !== PINS_FILE_NAME)
    .sort((left, right) => (left.name < right.name ? -1 : 1))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return recursive ? listFiles(path, true) : [];
      return EXTENSION.test(entry.name) && (entry.isFile() || entry.isSymbolicLink()) ? [path] : [];
    });
}

export function readSourceFile(path: string, charset?: CharsetOption): SourceFile {
  let text: string;
  try {
    text = readText(path, charset);
  } catch (error) {
    const { message, details } = error as Refusal;
    const problem = { message, hint: details.hint ?? '', line: 1, column: 1, sourceLine: '' };
    return { path, parsed: { ok: false, problem }, looksLikeAutomation: true };
  }
  const parsed = parseDocument(text, { format: formatOf(path) });
  const value = parsed.ok ? parsed.value : parsed.misread;
  if (value === undefined)
    return { path, parsed, looksLikeAutomation: text.trim() === '' || AUTOMATION_TEXT.test(text) };
  const fields = asObject(value);
  return {
    path,
    parsed,
    name: typeof fields.name === 'string' ? fields.name : undefined,
    // An empty file is what a failed export leaves, and must not pass unnoticed.
    looksLikeAutomation: value === null || Object.keys(fields).some((key) => AUTOMATION_KEY.test(key)),
  };
}

import { Injectable } from '@nestjs/common';
import type { Json, JsonObject } from '../common/json.js';
import { Refusal } from '../common/refusal.js';
import { asStepFailure } from '../connectors/action-error.js';
import { findMediaType, PDF } from '../engine/values/media-type.js';
import { openFile, readBytes } from '../files/file-parts.js';
import { findRunFile } from '../files/run-files.js';
import type { StoredFile } from '../files/stored-files.js';
import { Database } from '../infra/database/database.js';
import { FileReaders } from '../readers/file-readers.js';
import type { LiveCall } from '../runs/calls/live-call.js';
import { scopeOf } from '../runs/run.js';
import { fileBlock } from './message-edits.js';
import { estimateTokens, type ModelFile } from './model-call.js';
import { ModelError } from './model-error.js';

const FILE_LIMITS = {
  files: 50,
  /** Images and PDFs of one call. In base64 that stays within what the vendors take in a request. */
  bytes: 20 * 1024 * 1024,
} as const;

export const IMAGE_TYPES: readonly string[] = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

/** Providers scale an image down to about this, and count a PDF's page as a smaller image beside its text. */
const IMAGE_TOKENS = 5000;
const PAGE_TOKENS = 1600;
const SIGNATURE_BYTES = 4100;
/** The bytes, their base64 and the request that holds it. */
const COPIES = 4;

/** The storage ids of a node's files, by mount name. */
export type Mounts = ReadonlyMap<string, string>;

/** A reference is a storage id, or any object that has one. */
export function readMounts(files: Json | undefined, refuse: (message: string) => Error): Mounts {
  const given = Object.entries((files ?? {}) as JsonObject);
  if (given.length > FILE_LIMITS.files) throw refuse(`A model takes at most ${FILE_LIMITS.files} files.`);
  return new Map(
    given.map(([mount, reference]) => {
      const storageId = typeof reference === 'string' ? reference : (reference as JsonObject | null)?.storageId;
      if (typeof storageId === 'string') return [mount, storageId];
      throw refuse(`files.${mount} is neither a storageId nor an object that has one.`);
    }),
  );
}

/** For a reader that can ask for more: what does not fit goes as the start of its text. Without one, all goes or fails. */
export interface Excerpting {
  pdfPages: number;
  cut(text: string): string;
}

@Injectable()
export class ModelFiles {
  constructor(
    private readonly db: Database,
    private readonly readers: FileReaders,
  ) {}

  /** What `work` opens counts towards the run's memory until it ends. */
  async during<Result>(call: LiveCall, work: (attachments: Attachments) => Promise<Result>): Promise<Result> {
    const attachments = new Attachments(this.db, this.readers, call);
    try {
      return await work(attachments);
    } finally {
      attachments.release();
    }
  }
}

/** The files that one step gives its model. */
export class Attachments {
  private bytes = 0;
  private pages = 0;
  private readonly releases: (() => void)[] = [];

  constructor(
    private readonly db: Database,
    private readonly readers: FileReaders,
    private readonly call: LiveCall,
  ) {}

  /** The text that follows the prompt, and the files that go as such, in the order in which the text names them. */
  async attach(mounts: Mounts, excerpting?: Excerpting): Promise<{ text: string; files: ModelFile[] }> {
    const blocks: string[] = [];
    const files: ModelFile[] = [];
    try {
      for (const [mount, storageId] of mounts) {
        const stored = await this.find(storageId);
        const file = await this.open(stored, excerpting?.pdfPages);
        if (file) files.push({ ...file, mount });
        else if (IMAGE_TYPES.includes(stored.mediaType) || (stored.mediaType === PDF && !excerpting))
          throw tooLarge(stored);
        const text = file ? undefined : (await this.readers.readText(scopeOf(this.call.run), { storageId })).text;
        blocks.push(fileBlock({ mount, name: stored.name }, text && (excerpting?.cut(text) ?? text)));
      }
    } catch (error) {
      throw asStepFailure(error);
    }
    return { text: blocks.join('\n\n'), files };
  }

  /** An image or a PDF. Undefined for any other file, for one that is gone, and once the step has its fill. */
  async reopen(storageId: string): Promise<ModelFile | undefined> {
    try {
      return await this.open(await this.find(storageId));
    } catch (error) {
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  }

  release(): void {
    for (const release of this.releases.splice(0)) release();
  }

  /** With the type that its bytes show: providers refuse an image that is declared as another kind. */
  private async find(storageId: string): Promise<StoredFile> {
    const file = await findRunFile(this.db, scopeOf(this.call.run), { storageId });
    const start = await openFile(this.db, file, { end: Math.min(file.sizeBytes, SIGNATURE_BYTES) }).next();
    return { ...file, mediaType: start.done ? '' : await findMediaType(start.value, '') };
  }

  private async open(file: StoredFile, mostPages = Infinity): Promise<ModelFile | undefined> {
    const { id: storageId, name, mediaType: contentType, sizeBytes } = file;
    if (contentType !== PDF && !IMAGE_TYPES.includes(contentType)) return undefined;
    if (this.bytes + sizeBytes > FILE_LIMITS.bytes) return undefined;
    const pdf =
      contentType === PDF
        ? await this.readers.inspectPdf(scopeOf(this.call.run), { storageId, contentType })
        : undefined;
    if (pdf && this.pages + pdf.pages > mostPages) return undefined;
    this.bytes += sizeBytes;
    this.pages += pdf?.pages ?? 0;
    this.releases.push(this.call.lease.footprint.hold(COPIES * sizeBytes));
    return {
      name,
      contentType,
      base64: (await readBytes(this.db, file)).toString('base64'),
      tokens: pdf ? pdf.pages * PAGE_TOKENS + estimateTokens(pdf.text) : IMAGE_TOKENS,
      text: pdf?.text,
    };
  }
}

function tooLarge({ name }: StoredFile): ModelError {
  const limit = `${FILE_LIMITS.bytes / 2 ** 20} MiB`;
  return new ModelError('LLM_FILE_REFUSED', `With "${name}", the call's images and PDFs are larger than ${limit}.`, {
    hint: "Send fewer at once, or a PDF's text from file.read.",
  });
}

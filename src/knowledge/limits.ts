const MiB = 1024 * 1024;

export const KNOWLEDGE_LIMITS = {
  fileBytes: 25 * MiB,
  /** The XML inside a DOCX file. */
  unpackedBytes: 64 * MiB,
  textCharacters: 10_000_000,
  extractionMs: 120_000,
  extractionMemoryMiB: 512,
  fetchMs: 30_000,
  nameLength: 255,
  pathLength: 600,
  listedFiles: 1000,
} as const;

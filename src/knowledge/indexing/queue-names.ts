/** A job's id is a document's. */
export const INDEX_QUEUE = 'knowledge-index';
/** A job's id is an organization's. */
export const EMBED_QUEUE = 'knowledge-embed';

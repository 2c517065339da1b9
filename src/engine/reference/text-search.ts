import type MiniSearch from 'minisearch';

/** What is searched of one item. A word in `name` counts most. */
export interface SearchText {
  name: string;
  description: string;
  keywords?: string;
}

const MAX_QUERY_WORDS = 24;
const STOP_WORDS = new Set('a an and as at by for from how i in is it of on or that the this to with'.split(' '));

/** Splits `mcp.github.listPullRequests` as it does prose. */
function toWords(text: string): string[] {
  return text.replaceAll(/(\p{Ll})(\p{Lu})/gu, '$1 $2').match(/[\p{L}\p{N}]+/gu) ?? [];
}

function toTerm(word: string): string | undefined {
  const term = word.toLowerCase().slice(0, 40);
  if (STOP_WORDS.has(term)) return undefined;
  return term.length > 3 ? term.replace(/(?<!s)s$/, '') : term;
}

/** Ranked search that forgives plurals, unfinished words and typos. Build it once for a list, and ask it often. */
export class TextSearch<Item> {
  private index?: Promise<MiniSearch>;

  constructor(
    private readonly items: readonly Item[],
    private readonly textOf: (item: Item) => SearchText,
  ) {}

  /** The best matches first. */
  async find(query: string, limit: number): Promise<Item[]> {
    const index = await (this.index ??= this.buildIndex());
    const hits = index.search(toWords(query).slice(0, MAX_QUERY_WORDS).join(' '), {
      boost: { name: 1.5, keywords: 0.5 },
      prefix: (term) => term.length > 2,
      fuzzy: (term) => (term.length > 4 ? 0.2 : false),
      maxFuzzy: 2,
    });
    return hits.slice(0, limit).map(({ id }) => this.items[id as number] as Item);
  }

  private async buildIndex(): Promise<MiniSearch> {
    const { default: Index } = await import('minisearch');
    const index = new Index({ fields: ['name', 'description', 'keywords'], tokenize: toWords, processTerm: toTerm });
    const documents = this.items.map((item, id) => ({ id, ...this.textOf(item) }));
    // In chunks, so that a large catalog does not hold up other requests.
    await index.addAllAsync(documents, { chunkSize: 500 });
    return index;
  }
}

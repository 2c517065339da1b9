/** What replays that are planned together would each read alike, such as their automation. It lasts for that moment. */
export class SharedReads {
  private readonly reads = new Map<string, Promise<unknown>>();

  /** `key` says all that the answer depends on. */
  once<Answer>(key: string, read: () => Promise<Answer>): Promise<Answer> {
    if (!this.reads.has(key)) this.reads.set(key, read());
    return this.reads.get(key) as Promise<Answer>;
  }
}

export interface Issue {
  path: string;
  message: string;
}

interface RefusalBody {
  error?: string;
  code?: string;
  hint?: string;
  data?: Record<string, unknown>;
}

/** What every failed call throws. */
export class Refusal extends Error {
  readonly code: string;
  readonly hint?: string;
  readonly data: Record<string, unknown>;

  constructor(
    readonly status: number,
    body: RefusalBody,
  ) {
    super(body.error ?? `The server answered with status ${status}.`);
    this.code = body.code ?? 'UNEXPECTED_ANSWER';
    this.hint = body.hint;
    this.data = body.data ?? {};
  }

  /** A proxy's error page is not JSON. */
  static async of(response: Response): Promise<Refusal> {
    return new Refusal(response.status, (await response.json().catch(() => ({}))) as RefusalBody);
  }

  static from(error: unknown): Refusal {
    if (error instanceof Refusal) return error;
    return new Refusal(0, { error: error instanceof Error ? error.message : String(error), code: '' });
  }

  /** The places in the request, or in a document, that the server objects to. */
  get issues(): Issue[] {
    const listed = this.data.issues ?? this.data.errors;
    if (!Array.isArray(listed)) return [];
    return (listed as Partial<Issue>[]).map(({ path = '', message = '' }) => ({ path, message }));
  }
}

export interface Answer {
  status: number;
  headers: Headers;
  /** Parsed when it is JSON. */
  body: any;
}

/** A plain HTTP client of one server, with one credential. */
export class Client {
  constructor(
    readonly url: string,
    readonly headers: Record<string, string> = {},
  ) {}

  with(headers: Record<string, string>) {
    return new Client(this.url, { ...this.headers, ...headers });
  }

  at(url: string) {
    return new Client(url, this.headers);
  }

  /** A string or bytes are sent as they are, anything else as JSON. */
  async request(method: string, path: string, body?: unknown, headers: Record<string, string> = {}): Promise<Answer> {
    const isRaw = body === undefined || typeof body === 'string' || ArrayBuffer.isView(body);
    const response = await fetch(this.url + path, {
      method,
      redirect: 'manual',
      headers: { 'content-type': 'application/json', ...this.headers, ...headers },
      body: isRaw ? (body as string) : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = text !== '' && /^application\/json(;|$)/.test(response.headers.get('content-type') ?? '');
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }

  get = (path: string) => this.request('GET', path);
  post = (path: string, body?: unknown, headers?: Record<string, string>) => this.request('POST', path, body, headers);
  put = (path: string, body?: unknown) => this.request('PUT', path, body);
  patch = (path: string, body?: unknown) => this.request('PATCH', path, body);
  delete = (path: string) => this.request('DELETE', path);

  /** The JSON-RPC answer. */
  async rpc(method: string, params?: object) {
    return (await this.post('/api/v1/mcp', { jsonrpc: '2.0', id: 1, method, params })).body;
  }

  /** A tool's answer or refusal, with its flag. */
  async attempt(name: string, args: object = {}): Promise<{ isError: boolean; answer: any }> {
    const reply = await this.rpc('tools/call', { name, arguments: args });
    if (!reply.result) throw new Error(`${name} got no result: ${JSON.stringify(reply)}`);
    return { isError: reply.result.isError, answer: JSON.parse(reply.result.content[0].text) };
  }

  /** The answer of a call that must succeed. */
  async call(name: string, args?: object) {
    const { isError, answer } = await this.attempt(name, args);
    if (isError) throw new Error(`${name} failed: ${JSON.stringify(answer)}`);
    return answer;
  }

  /** The answer of a call that must be flagged as an error. */
  async refused(name: string, args?: object) {
    const { isError, answer } = await this.attempt(name, args);
    if (!isError) throw new Error(`${name} was not refused: ${JSON.stringify(answer)}`);
    return answer;
  }

  /** Saves and deploys a document, and gives its version. */
  async deploy(automation: object | string, saveArgs: object = {}): Promise<number> {
    const { name, version } = await this.call('save_automation', { automation, ...saveArgs });
    await this.call('deploy_automation', { name, version });
    return version;
  }
}

/** The body of an answer that must be a success. */
export async function ok(answer: Promise<Answer>) {
  const { status, body } = await answer;
  if (status >= 300) throw new Error(`${status} ${JSON.stringify(body)}`);
  return body;
}

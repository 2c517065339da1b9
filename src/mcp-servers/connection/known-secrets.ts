import type { Json, JsonObject } from '../../engine/values/json.js';
import { Redactor } from '../../infra/secrets/redactor.js';
import { RequestRefused } from './faults.js';

const REMEMBERED_TOKENS = 3;
// A key as short as a word may be a part of a tool's name.
const SHORTEST_IN_LISTS = 12;

/** What a server has been told in confidence, and so what is struck out of its answers. */
export class KnownSecrets {
  redactor: Redactor;

  constructor(private secrets: readonly string[] = []) {
    this.redactor = new Redactor(secrets);
  }

  addToken(token: string): void {
    if (this.secrets.includes(token)) return;
    this.secrets = [token, ...this.secrets].slice(0, REMEMBERED_TOKENS);
    this.redactor = new Redactor(this.secrets);
  }

  outOfResult(result: JsonObject): JsonObject {
    return strike(this.redactor, result);
  }

  outOfList(items: Json[]): Json[] {
    return strike(new Redactor(this.secrets.filter(({ length }) => length >= SHORTEST_IN_LISTS)), items);
  }
}

function strike<Value extends Json>(redactor: Redactor, value: Value): Value {
  try {
    return redactor.value(value);
  } catch {
    throw new RequestRefused('The answer of the server nests too deeply.');
  }
}

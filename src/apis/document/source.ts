import { cutTo } from '../../common/cut-to.js';
import { asObject, type Json, type JsonObject, valueAtPointer } from '../../common/json.js';

/** One operation cannot be used. The message completes "It cannot be used: …". */
export class Unusable extends Error {}

/** The whole document cannot be used. */
export class BadDocument extends Error {}

const MAX_REFERENCE_HOPS = 50;
const MARKUP = /<\/?(?:p|a|b|i|em|br|ul|ol|li|code|strong|amount|currency)\b[^<>]{0,500}>/g;

export function asList(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

/** A document's prose on one line, cut to a length, in a form that a database keeps. */
export function asProse(value: Json | undefined, maxLength: number): string {
  if (typeof value !== 'string') return '';
  const start = value.slice(0, 4 * maxLength);
  const text = start
    .replaceAll(MARKUP, '')
    .replaceAll(/\]\([^()\s]*\)/g, ']')
    .replaceAll(/[\s\0]+/g, ' ')
    .trim();
  return cutTo(text, maxLength).toWellFormed();
}

/** A parsed document. Its references are looked up within it and nowhere else. */
export class Source {
  readonly isSwagger: boolean;
  private readonly targets = new Map<string, Json>();

  constructor(readonly root: JsonObject) {
    this.isSwagger = root.openapi === undefined;
  }

  target(reference: string): Json {
    let target = this.targets.get(reference);
    if (target !== undefined) return target;
    // An address can hold a key.
    const shown = asProse(reference.replace(/\?[^#]*|\/\/[^/]*@/g, ''), 200);
    if (!reference.startsWith('#')) {
      throw new Unusable(`its $ref ${shown} points outside the document, and nothing is fetched`);
    }
    target = reference.startsWith('#/') ? valueAtPointer(this.root, decodeFragment(reference.slice(1))) : undefined;
    if (target === undefined) throw new Unusable(`its $ref ${shown} names nothing in the document`);
    this.targets.set(reference, target);
    return target;
  }

  /** A path, a parameter, a body or a response, each of which may be a reference. */
  follow(value: Json | undefined): JsonObject {
    let object = asObject(value);
    for (let hops = 0; typeof object.$ref === 'string'; hops++) {
      if (hops === MAX_REFERENCE_HOPS) throw new Unusable('one of its references leads back to itself');
      const { $ref, ...beside } = object;
      object = { ...asObject(this.target($ref as string)), ...beside };
    }
    return object;
  }
}

function decodeFragment(fragment: string): string {
  try {
    return decodeURIComponent(fragment);
  } catch {
    return fragment;
  }
}

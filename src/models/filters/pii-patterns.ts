import ipaddr from 'ipaddr.js';
import { type Finder, nativeFinder } from './finders.js';

function passesLuhn(text: string): boolean {
  const digits = (text.match(/\d/g) ?? []).map(Number).reverse();
  const sum = digits.reduce(
    (total, digit, index) => total + (index % 2 === 0 ? digit : digit * 2 - (digit > 4 ? 9 : 0)),
    0,
  );
  return digits.length >= 13 && digits.length <= 19 && sum % 10 === 0;
}

function isIban(text: string): boolean {
  const compact = text.replaceAll(/\s/g, '');
  const digits = (compact.slice(4) + compact.slice(0, 4)).replaceAll(/[a-z]/gi, (letter) =>
    String(parseInt(letter, 36)),
  );
  return compact.length >= 15 && BigInt(digits) % 97n === 1n;
}

function isPhoneNumber(text: string): boolean {
  const { length } = text.replaceAll(/\D/g, '');
  return length >= (text.startsWith('+') ? 8 : 9) && length <= 15 && !/^\d\d[./-]\d\d[./-]\d{4}\b/.test(text);
}

const isIpAddress = (text: string): boolean =>
  ipaddr.IPv4.isValidFourPartDecimal(text) || (/\d/.test(text) && ipaddr.IPv6.isValid(text));

/** Each repetition is bounded or starts at a boundary that it cannot contain, so a search is linear. */
export const PII_PATTERNS = {
  email: nativeFinder(
    /(?<![\p{L}\p{N}._%+-])[\p{L}\p{N}._%+-][\p{L}\p{N}._%+'-]{0,200}@(?:[\p{L}\p{N}-]{1,63}\.){1,8}\p{L}{2,24}/gu,
  ),
  phone: nativeFinder(
    /(?<![\w+])(?:\+\d(?:[\p{Zs}.()/-]{0,2}\d){7,15}|(?<!\d[.:/-])\(?00?[1-9](?:[\p{Zs}.()/-]{0,2}\d){7,13}|(?:\(\d{3}\)\p{Zs}?|\d{3}[\p{Zs}.-])\d{3}[\p{Zs}.-]\d{4})(?!\w)/gu,
    isPhoneNumber,
  ),
  creditCard: nativeFinder(/(?<!\d)[2-6]\d{3}(?:\d{9,15}|(?:[\p{Zs}-]\d{3,6}){2,4})(?!\d)/gu, passesLuhn),
  iban: nativeFinder(/\b[A-Za-z]{2}\d\d(?:\p{Zs}?[A-Za-z\d]{4}){2,7}(?:\p{Zs}?[A-Za-z\d]{1,3})?\b/gu, isIban),
  ssn: nativeFinder(/(?<![\d-])(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}(?!\d)/g),
  ipAddress: nativeFinder(
    /(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)|(?<![\w:])[\da-f]{0,4}(?::[\da-f]{0,4}){2,7}(?![\w:])/gi,
    isIpAddress,
  ),
  macAddress: nativeFinder(/\b[\da-f]{2}(?:[:-][\da-f]{2}){5}\b/gi),
  jwt: nativeFinder(/(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]*/g),
} satisfies Record<string, Finder>;

export type PiiPatternName = keyof typeof PII_PATTERNS;

// JavaScript rounds a 19-digit id. Between the client and the server, takeback holds such a number as the string
// "1917043659912705297e+0". That is the same number, so an approver can read it and a gate rule can compare it.
import { visit } from 'jsonc-parser';
import { hasMembers, mapMembers, numberFault } from '../../contract/plan/values.js';

const SUFFIX = 'e+0';
const DECIMAL = String.raw`-?(?:0|[1-9]\d*)(?:\.\d+)?`;
const IS_DECIMAL = new RegExp(`^${DECIMAL}$`);
const HELD_IN_JSON = new RegExp(String.raw`(?<=[:,[])"(${DECIMAL})e\+0"(?=[,}\]])`, 'g');
const MAY_HAVE_ONE = /[:,[]\s*-?[\d.]{16}/;

/** Everywhere else the protocol itself asks for a number, and the SDK would refuse a string. */
const FREE_FORM = new Set<unknown>(['arguments', 'structuredContent', 'inputSchema', 'outputSchema', 'data', '_meta']);
const IDS = new Set<unknown>(['id', 'requestId', 'progressToken']);

const losesDigits = (literal: string): boolean =>
  IS_DECIMAL.test(literal) && numberFault(Number(literal), literal) !== undefined;

/** The held form of a number's digits, if JavaScript would round them. */
export const held = (literal: string): string | undefined => (losesDigits(literal) ? literal + SUFFIX : undefined);

export const isHeld = (value: unknown): value is string =>
  typeof value === 'string' && value.endsWith(SUFFIX) && losesDigits(value.slice(0, -SUFFIX.length));

/** For the JSON text of a message that comes in, before it is parsed. */
export function holdNumbers(message: string): string {
  if (!MAY_HAVE_ONE.test(message)) return message;
  const parts: string[] = [];
  let copied = 0;
  visit(message, {
    onLiteralValue(value, offset, length, _line, _column, pathOf) {
      const text = typeof value === 'number' && held(message.slice(offset, offset + length));
      if (!text || !pathOf().some((key) => FREE_FORM.has(key) || IDS.has(key))) return;
      parts.push(message.slice(copied, offset), `"${text}"`);
      copied = offset + length;
    },
  });
  return parts.join('') + message.slice(copied);
}

/** For text that `JSON.stringify` made, before it goes out. */
export function releaseNumbers(json: string): string {
  if (!json.includes(`${SUFFIX}"`)) return json;
  return json.replace(HELD_IN_JSON, (whole, literal: string) => (losesDigits(literal) ? literal : whole));
}

/** The value as `JSON.parse` would have read it. */
export function withRoundedNumbers<T>(value: T): T {
  if (isHeld(value)) return Number(value) as T;
  return hasMembers(value) ? (mapMembers(value, withRoundedNumbers) as T) : value;
}

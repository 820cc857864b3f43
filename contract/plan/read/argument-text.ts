// The arguments of one call, as the text that a model wrote.
import { isObject, type JsonObject } from '../../common/json.js';
import { expected, faultInText, invalidPlan } from '../faults.js';
import { parseJson } from './json.js';

const OPENING_FENCE = /^\s*(`{3,}|~{3,})[ \t]*(?:json[c5]?)?/i;

/** Blanks a Markdown fence around the text, so that a fault keeps its line and column. */
function withoutFence(text: string): string {
  const [opening, mark] = OPENING_FENCE.exec(text) ?? [];
  if (!opening || !mark) return text;
  const inside = text.slice(opening.length).trimEnd();
  if (inside.endsWith(mark)) return opening.replace(/[^\n]/g, ' ') + inside.slice(0, -mark.length);
  throw invalidPlan([faultInText(text, text.length, 'the code fence is not closed; it may have been cut off')]);
}

/**
 * Reads one JSON object: bare, in a code fence, or encoded again as a JSON string. Empty text means no arguments.
 * Nothing is completed or guessed: any other text throws `invalid-plan`, with `faults`. With `quote: false` they hold
 * none of its values, which may be secret.
 */
export function readArgumentText(text: string, { quote = true } = {}): JsonObject {
  if (text.trim() === '') return {};
  const value = parseJson(withoutFence(text), { quote }) ?? {};
  if (isObject(value)) return value;
  if (typeof value === 'string' && /^\s*([{"`~]|$)/.test(value)) return readArgumentText(value, { quote });
  throw invalidPlan([faultInText(text, 0, quote ? expected('an object', value) : 'expected an object')]);
}

// What a tool returns, as the ledger can hold it.
import { inspect } from 'node:util';
import { messageOf } from '../errors.js';
import type { Json } from './json.js';
import { formatBytes, LIMITS } from '../limits.js';
import { clip, excerpt, oneLine } from './text.js';

export class Unstorable extends Error {}

/** JSON would turn these into `{}` or `null` without a word, and an undo would then restore that. */
function refuseLoss(_key: string, value: unknown): unknown {
  const emptied = [Map, Set, ArrayBuffer, Promise, Response].find((kind) => value instanceof kind);
  if (emptied) throw new TypeError(`it holds a ${emptied.name}`);
  if (typeof value === 'number' && !Number.isFinite(value)) throw new TypeError(`it holds ${value}`);
  return value;
}

/** The value as JSON, whole. Throws `Unstorable` where any of it would be lost. */
export function storable(what: string, value: unknown, limit: number = LIMITS.wholeValueBytes): Json {
  let text: string;
  try {
    text = JSON.stringify(value, refuseLoss) ?? 'null';
  } catch (error) {
    const sample = inspect(value, { depth: 1, breakLength: Infinity, maxArrayLength: 5 });
    throw new Unstorable(`${what} is not JSON (${messageOf(error).split('\n')[0]}): ${clip(oneLine(sample), 200)}`);
  }
  const bytes = Buffer.byteLength(text);
  if (bytes > limit)
    throw new Unstorable(
      `${what} is ${formatBytes(bytes)}, past the limit of ${formatBytes(limit)}: ${clip(oneLine(text.slice(0, 5000)), 200)}`,
    );
  return JSON.parse(text) as Json;
}

/** A state as evidence on an attempt, where a large one is cut short. */
export function evidence(state: Json): Json {
  return JSON.stringify(state).length <= 4000 ? state : excerpt(state, 4000);
}

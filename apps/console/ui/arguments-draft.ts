// A call's arguments while a person edits them: one text for each field, or one for the whole as JSON.
import { isObject, type Json, type JsonObject } from '../../../contract/common/json.js';
import { formatFault, TakebackError } from '../../../contract/errors.js';
import { parseJson } from '../../../contract/plan/read/json.js';

/** A field that is not in `typed` keeps its value in `base` exactly. */
export type Draft = { base: JsonObject; typed: [name: string, text: string][] } | { json: string };

export type Reading = { args: Json; fault?: undefined } | { args?: undefined; fault: string };

export const asJson = (value: Json): string => JSON.stringify(value, null, 2);
export const textOf = (value: Json): string => (typeof value === 'string' ? value : asJson(value));

export function draftOf(args: Json): Draft {
  return isObject(args) && Object.keys(args).length > 0 ? { base: args, typed: [] } : { json: asJson(args) };
}

function read(text: string, place: string): Reading {
  if (text.trim() === '') return { fault: `${place} cannot be empty.` };
  try {
    return { args: parseJson(text) };
  } catch (error) {
    if (!(error instanceof TakebackError)) throw error;
    return { fault: `${place} is not valid: ${error.faults.map(formatFault).join('; ')}` };
  }
}

/** A browser gives every line break in a text box as \n. */
const withBreaksOf = (original: string, text: string): string =>
  original.includes('\r\n') && !/(?<!\r)\n/.test(original) ? text.replaceAll('\n', '\r\n') : text;

export function readDraft(draft: Draft): Reading {
  if ('json' in draft) return read(draft.json, 'The JSON');
  const fields = new Map(Object.entries(draft.base));
  for (const [name, text] of draft.typed) {
    const original = fields.get(name);
    const { args, fault } =
      typeof original === 'string' ? { args: withBreaksOf(original, text), fault: undefined } : read(text, name);
    if (fault !== undefined) return { fault };
    fields.set(name, args);
  }
  return { args: Object.fromEntries(fields) };
}

// The form of a completion token: `tbc.KEY.SAGA.PROOF`. It is known by that form alone, so any process can hide one.
import type { Json } from '../common/json.js';

export const TOKEN_PREFIX = 'tbc.';
export const TOKEN = /tbc\.(tb_[\w-]{1,64})\.([\w-]{1,1200})\.([\w-]{22})/;
/** Not exported: a workflow's sandbox freezes exports, and a frozen global pattern throws when it is used. */
const TOKENS = new RegExp(TOKEN, 'g');

export function maskTokens(text: string, mask: string): string {
  return text.includes(TOKEN_PREFIX) ? text.replace(TOKENS, mask) : text;
}

/** The value with each token replaced by what `replace` returns for it. */
export function replaceTokens(value: Json, replace: (token: string, key: string) => string): Json {
  const text = JSON.stringify(value);
  return text.includes(TOKEN_PREFIX) ? (JSON.parse(text.replace(TOKENS, replace)) as Json) : value;
}

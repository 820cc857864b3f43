// The form of a completion token: `tbc.KEY.SAGA.PROOF`. It is known by that form alone, so any process can hide one.
import type { Json } from '../common/json.js';

export const TOKEN_PREFIX = 'tbc.';
export const TOKEN = /tbc\.(tb_[\w-]{1,64})\.([\w-]{1,1200})\.([\w-]{22})/g;

/** The value with each token replaced by what `replace` returns for it. */
export function replaceTokens(value: Json, replace: (token: string, key: string) => string): Json {
  const text = JSON.stringify(value);
  return text.includes(TOKEN_PREFIX) ? (JSON.parse(text.replace(TOKEN, replace)) as Json) : value;
}

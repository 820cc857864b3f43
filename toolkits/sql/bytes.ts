import { isObject, type Json } from '../../contract/common/json.js';

/** The digits of `{ hex: '00ff' }`, the one way to give bytes in JSON. */
export function hexOf(value: Json): string | undefined {
  if (!isObject(value) || Object.keys(value).length !== 1 || typeof value.hex !== 'string') return undefined;
  return value.hex.length % 2 === 0 && !/[^\da-f]/i.test(value.hex) ? value.hex.toLowerCase() : undefined;
}

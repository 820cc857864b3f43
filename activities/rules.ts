import { clip } from '../contract/text.js';

/** What a guard or a postcondition returned, as a reason. Anything but text or nothing is a mistake, and objects. */
export function objectionIn(returned: unknown): string | undefined {
  if (!returned) return undefined;
  return typeof returned === 'string' ? clip(returned, 500) : 'it must return a reason to object, or nothing';
}

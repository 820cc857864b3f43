import { distance } from 'fastest-levenshtein';
import { LIMITS } from '../limits.js';
import { excerpt } from './text.js';

const fold = (name: string): string => name.toLowerCase().replace(/[\s._-]/g, '');
const letters = (name: string): string => [...name].sort().join('');
const negates = (one: string, other: string): boolean =>
  ['un', 'ir', 'in', 'non', 'dis'].some((prefix) => one === prefix + other);

/** The known name that `name` was most likely meant to be. */
export function nearest(name: string, known: Iterable<string>): string | undefined {
  if (name.length > LIMITS.nameLength) return undefined;
  const typed = fold(name);
  let best: string | undefined;
  let least = Math.min(3, Math.max(1, Math.floor(typed.length / 3))) + 1;
  for (const candidate of known) {
    const folded = fold(candidate);
    // "reversible" is close to "irreversible", and is no typo for it.
    if (negates(typed, folded) || negates(folded, typed)) continue;
    let edits = Math.abs(typed.length - folded.length) >= least ? least : distance(typed, folded);
    // Two swapped letters are one typo, and so is a namespace that was left off or added.
    if (edits === 2 && letters(typed) === letters(folded)) edits = 1;
    if (candidate.endsWith(`.${name}`) || name.endsWith(`.${candidate}`)) edits = 1;
    if (edits < least && edits < Math.max(typed.length, folded.length)) [best, least] = [candidate, edits];
  }
  return best;
}

/** The end of a sentence about an unknown name: `; did you mean "x"?`, or nothing. */
export function didYouMean(name: string, known: Iterable<string>): string {
  const match = nearest(name, known);
  return match === undefined ? '' : `; did you mean ${excerpt(match)}?`;
}

/** Like `didYouMean`, but lists the known names when none is near. */
export function suggest(name: string, known: Iterable<string>): string {
  const names = [...known];
  return didYouMean(name, names) || (names.length > 0 ? `; expected ${choices(names)}` : '');
}

/** `"a", "b" or "c"`, cut short when there are many. */
export function choices(values: readonly unknown[]): string {
  const shown = values.slice(0, 12).map((value) => excerpt(value, 60));
  if (values.length > shown.length) shown.push(`one of ${values.length - shown.length} more`);
  return either(shown);
}

export function either(words: readonly string[]): string {
  return words.length > 1 ? `${words.slice(0, -1).join(', ')} or ${words.at(-1)}` : words.join('');
}

// The vocabulary for matching a description to a step. Running sagas replay through it, so a change needs a new flag.

/** Words that point at an action without describing it. */
export const FILLER = new Set(
  'a an the that this those my our your of to for on in at from with and i you we it its just did made undo action step change thing one'.split(
    ' ',
  ),
);

/** Scripts that put no spaces between words. */
export const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;

/** Rough, so that "pricing" finds "price", and "deletion" finds "delete". */
export function stem(word: string): string {
  return /^[a-z]{4,}$/.test(word) ? word.replace(/(?<=...)(ings?|ions?|ed|es|e|s)$/, '') : word;
}

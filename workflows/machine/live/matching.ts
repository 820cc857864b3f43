import type { Step } from '../../../contract/ledger.js';

/** Words that point at an action without describing it. */
const FILLER = new Set(
  'a an the that this those my our your of to for on in at from with and i you we it its just did made undo action step change thing one'.split(
    ' ',
  ),
);

/** Roughly stemmed, so that "pricing" finds "price", and "deletion" finds "delete". */
function stems(text: string): string[] {
  const words =
    text
      .normalize('NFKC')
      .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return words
    .filter((word) => !FILLER.has(word))
    .map((word) => (/^[a-z]{4,}$/.test(word) ? word.replace(/(?<=...)(ings?|ions?|ed|es|e|s)$/, '') : word));
}

/** The share of the description's words that the step's sentence, tool and arguments hold. */
export function fit(description: string, step: Step): number {
  const text = `${step.call?.summary ?? ''} ${step.tool} ${JSON.stringify(step.args).slice(0, 500)}`;
  const [wanted, held] = [stems(description), new Set(stems(text))];
  // Some scripts put no spaces between words.
  const found = (word: string): boolean =>
    held.has(word) || (/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u.test(word) && text.includes(word));
  return wanted.length === 0 ? 0 : wanted.filter(found).length / wanted.length;
}

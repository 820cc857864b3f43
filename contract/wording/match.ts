// How well a user's description, such as "the pricing change", matches a step.
import type { Step } from '../ledger/ledger.js';
import { couldMatchAnother } from './match-strictly.js';
import { FILLER, stem, UNSPACED } from './match-words.js';

/** Below a full match, which is acted on, and above any partial one. */
const DOUBTFUL = 0.999;

function stems(text: string): string[] {
  const words =
    text
      .normalize('NFKC')
      .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return words.filter((word) => !FILLER.has(word)).map(stem);
}

/** The share of the description's words that the step's summary, tool and arguments hold. `strict` also compares how they are used. */
export function matchScore(description: string, step: Step, strict = false): number {
  const text = `${step.call?.summary ?? ''} ${step.tool} ${JSON.stringify(step.args).slice(0, 500)}`;
  const [wanted, held] = [stems(description), new Set(stems(text))];
  const found = (word: string): boolean => held.has(word) || (UNSPACED.test(word) && text.includes(word));
  const share = wanted.length === 0 ? 0 : wanted.filter(found).length / wanted.length;
  return share === 1 && strict && couldMatchAnother(description, step) ? DOUBTFUL : share;
}

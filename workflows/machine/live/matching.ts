// How well a description fits a step.
import type { Step } from '../../../contract/ledger.js';
import { couldMeanAnother } from './meaning.js';
import { FILLER, stem, UNSPACED } from './words.js';

/** Below a full fit, which is acted on, and above any partial one. */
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

/** The share of the description's words that the step's sentence, tool and arguments hold. `strict` also compares how they are used. */
export function fit(description: string, step: Step, strict = false): number {
  const text = `${step.call?.summary ?? ''} ${step.tool} ${JSON.stringify(step.args).slice(0, 500)}`;
  const [wanted, held] = [stems(description), new Set(stems(text))];
  const found = (word: string): boolean => held.has(word) || (UNSPACED.test(word) && text.includes(word));
  const share = wanted.length === 0 ? 0 : wanted.filter(found).length / wanted.length;
  return share === 1 && strict && couldMeanAnother(description, step) ? DOUBTFUL : share;
}

// What the ledger says of the requests under one key, to compare a completion with.
import type { Ledger, Step, Track } from '../../../contract/ledger/ledger.js';
import { contradictionText } from '../../../contract/wording/completions.js';
import { acknowledged, unanswered } from './attempts.js';
import { isRead } from './effects.js';
import { stoppedHalfway, withoutRest } from './part.js';

export interface Standing {
  step: Step;
  on: 'call' | 'undo';
  /** `unknown`: nobody waits for the answer any more. */
  says: 'open' | 'happened' | 'partly' | 'nothing' | 'unknown';
}

/** Nothing if no attempt in the ledger had this key. */
export function standingOf({ steps }: Pick<Ledger, 'steps'>, key: string): Standing | undefined {
  const own = withoutRest(key);
  const has = (track: Track | undefined): boolean => track?.attempts.some((each) => each.key === own) === true;
  const step = steps.find((each) => has(each) || has(each.undo));
  if (!step) return undefined;
  const on = has(step) ? 'call' : 'undo';
  if (stoppedHalfway(on === 'call' ? step : (step.undo as Track), key)) return { step, on, says: 'partly' };
  return { step, on, says: on === 'call' ? saidOfCall(step, own) : saidOfUndo(step, step.undo as Track, own) };
}

function saidOfCall(step: Step, key: string): Standing['says'] {
  if (step.key !== key) return 'nothing';
  if (step.inDoubt) return 'unknown';
  if (step.state === 'submitted') return 'open';
  if (step.part) return 'nothing';
  return step.unchanged || ['confirmed', 'undoing', 'undone', 'kept'].includes(step.state) ? 'happened' : 'nothing';
}

function saidOfUndo({ state }: Step, undo: Track, key: string): Standing['says'] {
  if (undo.key === key && state === 'undone') return 'happened';
  if (undo.key === key && acknowledged(undo).length === 0) {
    if (state === 'undoing') return 'open';
    if (unanswered(undo).length > 0) return 'unknown';
  }
  const wasDone = undo.attempts.some((each) => each.key === key && each.outcome === 'ok' && !each.ruledOut);
  return wasDone ? 'happened' : 'nothing';
}

/** Whether the ledger has already settled it that way. A read changes nothing, so no answer contradicts its ending. */
export function agrees({ step, says }: Standing, happened: boolean): boolean {
  if (isRead(step)) return says !== 'open';
  return happened ? says === 'happened' : says === 'nothing' || says === 'partly';
}

/** Why an effect may be there although the ledger has none, until a correction has brought the two in line. */
export function disputeOver(step: Step): string | undefined {
  const news = step.disputed;
  const standing = news && standingOf({ steps: [step] }, news.key);
  const isOver =
    !standing || standing.says === 'open' || standing.says === 'unknown' || agrees(standing, news.happened);
  return isOver ? undefined : contradictionText(standing, news);
}

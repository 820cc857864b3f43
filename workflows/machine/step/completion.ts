// The news of a completion. Anyone can send that signal, so it only prompts a read, or leaves a note that it was not taken.
import { isObject } from '../../../contract/common/json.js';
import { hasEnded, type Ledger, type Step, type Track } from '../../../contract/ledger/ledger.js';
import type { CompletionNews } from '../../../contract/protocol/messages.js';
import { contradictionText } from '../../../contract/wording/completions.js';
import { acknowledged, unanswered } from './attempts.js';
import { edit, editStep } from './draft.js';
import { timeOf } from './move.js';
import { stoppedHalfway, withoutRest } from './part.js';
import { clearStuck, updateStatus } from './status.js';

const MAX_IGNORED = 100;

export interface Standing {
  step: Step;
  on: 'call' | 'undo';
  /** What the ledger says of the requests under the key. `unknown`: nobody waits for their answer any more. */
  says: 'open' | 'happened' | 'partly' | 'nothing' | 'unknown';
}

export function isCompletionNews(data: unknown): data is CompletionNews {
  return isObject(data) && typeof data.key === 'string' && typeof data.happened === 'boolean';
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
  if (step.state === 'submitted' && unanswered(step).length > 0) return 'open';
  if (step.part) return 'nothing';
  return step.unchanged || ['confirmed', 'undoing', 'undone', 'kept'].includes(step.state) ? 'happened' : 'nothing';
}

function saidOfUndo({ state }: Step, undo: Track, key: string): Standing['says'] {
  const isPresent = undo.key === key;
  if (isPresent && state === 'undone') return 'happened';
  if (isPresent && unanswered(undo).length > 0 && acknowledged(undo).length === 0)
    return state === 'undoing' ? 'open' : 'unknown';
  return undo.attempts.some((each) => each.key === key && each.outcome === 'ok' && !each.ruledOut)
    ? 'happened'
    : 'nothing';
}

export function agrees({ says }: Standing, happened: boolean): boolean {
  return happened ? says === 'happened' : says === 'nothing' || says === 'partly';
}

export function noteCompletion(ledger: Ledger, news: CompletionNews, now: number): Ledger {
  const standing = standingOf(ledger, news.key);
  if (!standing) return ledger;
  return edit(ledger, (saga) => {
    if (news.differs || standing.says !== 'open') return noteIfNotTaken(saga, standing, news, now);
    if (hasEnded(saga.status)) return;
    const step = editStep(saga, standing.step.id);
    Object.assign(step.engine, { lateAnswer: true, completion: { key: news.key, happened: news.happened } });
    // A group that is stuck on another step can still read for this one.
    const isInStuckGroup = saga.stuck?.cause === 'unknown-outcome' && (!saga.live || saga.stop);
    if (!step.live?.stuck && saga.stuck?.step !== step.id && !isInStuckGroup) return;
    clearStuck(saga, step.id);
    updateStatus(saga);
  });
}

/** Call this after a step has changed. If it was settled in another way than its completion said, the ledger notes that. */
export function checkCompletion(saga: Ledger, step: Step, now: number): void {
  const news = step.engine.completion;
  const standing = news && standingOf({ steps: [step] }, news.key);
  if (!standing || standing.says === 'open') return;
  delete step.engine.completion;
  delete step.engine.lateAnswer;
  noteIfNotTaken(saga, standing, news, now);
}

/** Whether `ignored` already has this news. */
export function isNoted({ ignored }: Ledger, standing: Standing, news: CompletionNews): boolean {
  return ignored.some(({ why }) => why === contradictionText(standing, news));
}

function noteIfNotTaken(saga: Ledger, standing: Standing, news: CompletionNews, now: number): void {
  if ((!news.differs && agrees(standing, news.happened)) || isNoted(saga, standing, news)) return;
  const note = {
    at: timeOf(now),
    signal: 'completion',
    data: standing.step.id,
    why: contradictionText(standing, news),
  };
  saga.ignored = [...saga.ignored, note].slice(-MAX_IGNORED);
}

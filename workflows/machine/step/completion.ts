// The news of a completion. Anyone can send that signal, so it settles nothing: it prompts a read, or adds a doubt.
import { isObject } from '../../../contract/common/json.js';
import { hasEnded, type Ledger, type Track } from '../../../contract/ledger/ledger.js';
import type { Live } from '../../../contract/ledger/live.js';
import type { CompletionNews } from '../../../contract/protocol/messages.js';
import { contradictionText } from '../../../contract/wording/completions.js';
import { sent, unanswered } from './attempts.js';
import { edit, editStep } from './draft.js';
import { numberOf } from './effects.js';
import { timeOf } from './move.js';
import { EARLIER_STEPS, remainingEffects } from './remaining.js';
import { agrees, type Standing, standingOf } from './standing.js';
import { clearStuck, updateStatus } from './status.js';

const MAX_IGNORED = 100;

export function isCompletionNews(data: unknown): data is CompletionNews {
  return isObject(data) && typeof data.key === 'string' && typeof data.happened === 'boolean';
}

export function noteCompletion(ledger: Ledger, news: CompletionNews, now: number): Ledger {
  const standing = standingOf(ledger, news.key);
  if (!standing) return ledger;
  return edit(ledger, (saga) => {
    if (news.differs || standing.says !== 'open') return noteIfNotTaken(saga, standing, news, now);
    if (hasEnded(saga.status)) return;
    const step = editStep(saga, standing.step.id);
    const track = standing.on === 'undo' ? (step.undo as Track) : step;
    if (news.happened || mayBeSentAgain(track)) reopen(track);
    if (unanswered(track).length === 0) return;
    Object.assign(step.engine, { lateAnswer: true, completion: { key: news.key, happened: news.happened } });
    // A group that is stuck on another step can still read for this one.
    const isInStuckGroup = saga.stuck?.cause === 'unknown-outcome' && (!saga.live || saga.stop);
    if (!step.live?.stuck && saga.stuck?.step !== step.id && !isInStuckGroup) return;
    clearStuck(saga, step.id);
    updateStatus(saga);
  });
}

/** A resend would have the same token, and the refusal of this request would pass for its answer. */
function mayBeSentAgain(track: Track): boolean {
  const last = sent(track).at(-1);
  return last?.key === track.key && (last.outcome === 'unavailable' || last.ruledOut !== undefined);
}

/** If every attempt was taken to have done nothing, the request is about to be sent again. It must not be. */
function reopen(track: Track): void {
  const all = sent(track).filter(({ key }) => key === track.key);
  const attempts = all.slice(all.findLastIndex(({ outcome }) => outcome === 'partly') + 1);
  const attempt = attempts.findLast(({ ruledOut }) => ruledOut) ?? attempts.at(-1);
  if (!attempt || unanswered(track).length > 0) return;
  attempt.outcome = 'unknown';
  delete attempt.ruledOut;
}

/** Call this after a step has changed. If it was settled in another way than its completion said, the ledger notes that. */
export function checkCompletion(saga: Ledger, id: string, now: number): void {
  const step = editStep(saga, id);
  const news = step.engine.completion;
  const standing = news && standingOf({ steps: [step] }, news.key);
  if (!standing || (standing.says === 'open' && unanswered(step.undo ?? step).length > 0)) return;
  delete step.engine.completion;
  delete step.engine.lateAnswer;
  if (standing.says !== 'open') noteIfNotTaken(saga, standing, news, now);
}

/** Whether `ignored` already has this news. */
export function isNoted({ ignored }: Ledger, standing: Standing, news: CompletionNews): boolean {
  if (standing.says === 'open' && !news.differs) return false;
  return ignored.some(({ why }) => why === contradictionText(standing, news));
}

function noteIfNotTaken(saga: Ledger, standing: Standing, news: CompletionNews, now: number): void {
  const isOpposite = !agrees(standing, news.happened);
  if (!(news.differs ?? isOpposite) || isNoted(saga, standing, news)) return;
  const { id } = standing.step;
  const note = { at: timeOf(now), signal: 'completion', data: id, why: contradictionText(standing, news) };
  saga.ignored = [...saga.ignored, note].slice(-MAX_IGNORED);
  // `remaining` must list what may be there: a call that is said to have happened, or one whose undo was refused.
  if (!isOpposite || news.happened !== (standing.on === 'call')) return;
  const hasLeft = standing.step.key === undefined;
  if (hasLeft) saga.live = withDoubt(saga.live as Live, id);
  else editStep(saga, id).disputed = { key: news.key, happened: news.happened };
  if (hasEnded(saga.status) && (saga.stop ?? !saga.live)) restateRemaining(saga, hasLeft ? EARLIER_STEPS : id);
}

function withDoubt(live: Live, id: string): Live {
  const { effects = 0, causes = {}, lastStep = 0, digests = [] } = live.retired ?? {};
  const retired = {
    ...live.retired,
    effects: effects + 1,
    causes: { ...causes, unsure: (causes.unsure ?? 0) + 1 },
    lastStep: Math.max(lastStep, numberOf({ id })),
    digests,
  };
  return { ...live, retired };
}

function restateRemaining(saga: Ledger, id: string): void {
  const own = remainingEffects(saga, () => undefined).filter(({ step }) => step === id);
  const added = own.filter(({ reason }) => !saga.remaining.some((each) => each.step === id && each.reason === reason));
  // The entries for earlier steps are counts, so the new ones replace the old.
  saga.remaining =
    id === EARLIER_STEPS
      ? [...own, ...saga.remaining.filter(({ step }) => step !== id)]
      : [...saga.remaining, ...added];
  if (saga.status === 'undone' && added.length > 0) saga.status = 'partly-undone';
}

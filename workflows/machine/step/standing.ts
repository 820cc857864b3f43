// What the ledger says of the requests under one key, to compare a completion with.
import type { Ledger, Step, Track } from '../../../contract/ledger/ledger.js';
import { contradictionText } from '../../../contract/wording/completions.js';
import { acknowledged, unanswered } from './attempts.js';
import { isRead, numberOf } from './effects.js';
import { stoppedHalfway, withoutRest } from './part.js';

export interface Standing {
  /** Only its id is known if it has left a long live saga's ledger. */
  step: Step | (Pick<Step, 'id'> & { key?: undefined });
  /** Several requests under the key may have reached the provider, which takes them for different ones. */
  isShared?: boolean;
  on: 'call' | 'undo';
  /** `unknown`: nobody waits for the answer any more. */
  says: 'open' | 'happened' | 'partly' | 'nothing' | 'unknown';
}

const HAPPENED: Step['state'][] = ['confirmed', 'undoing', 'undone', 'kept'];

/** Nothing if the ledger knows of no attempt with this key. */
export function standingOf(ledger: Pick<Ledger, 'steps' | 'live' | 'setup'>, key: string): Standing | undefined {
  const { steps } = ledger;
  const own = withoutRest(key);
  const has = (track: Track | undefined): boolean => track?.attempts.some((each) => each.key === own) === true;
  const step = steps.find((each) => has(each) || has(each.undo));
  if (!step) return standingOfPast(ledger, key);
  const on = has(step) ? 'call' : 'undo';
  const track = on === 'call' ? step : (step.undo as Track);
  if (stoppedHalfway(track, key)) return { step, on, says: 'partly' };
  const reached = track.attempts.filter(
    (each) => each.key === own && each.outcome !== 'partly' && (each.deferred ?? each.outcome === 'unknown'),
  );
  const isShared = reached.length > 1 && step.terms.idempotency !== 'key';
  return { step, on, isShared, says: on === 'call' ? saidOfCall(step, own) : saidOfUndo(step, track, own) };
}

/** Of a step that has left it, a live saga's ledger keeps the last state. */
function standingOfPast(
  { steps, live, setup }: Pick<Ledger, 'steps' | 'live' | 'setup'>,
  key: string,
): Standing | undefined {
  const prefix = `tb_${setup?.keySeed}_`;
  const step = { id: `step-${parseInt(key.slice(prefix.length))}` };
  const isPast =
    live && key.startsWith(prefix) && numberOf(step) <= live.calls && !steps.some(({ id }) => id === step.id);
  if (!isPast) return undefined;
  const on = key.includes('_undo', prefix.length) ? 'undo' : 'call';
  const state = live.retired?.digests.findLast(([, id, state]) => id === step.id && state)?.[2];
  if (!state) return { step, on, says: 'unknown' };
  const happened = on === 'call' ? HAPPENED.includes(state) : state === 'undone';
  return { step, on, says: happened ? 'happened' : 'nothing' };
}

function saidOfCall(step: Step, key: string): Standing['says'] {
  if (step.key !== key) return 'nothing';
  if (step.inDoubt) return 'unknown';
  if (step.state === 'submitted') return 'open';
  if (step.part) return 'nothing';
  return step.unchanged || HAPPENED.includes(step.state) ? 'happened' : 'nothing';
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
export function agrees({ step, on, says, isShared }: Standing, happened: boolean): boolean {
  if (step.key !== undefined && isRead(step)) return says !== 'open';
  // The provider has answered one request with a result, so a refusal is about another.
  const track = step.key === undefined ? undefined : on === 'call' ? step : step.undo;
  if (isShared && says === 'happened' && track && acknowledged(track).length > 0) return true;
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

// Turns a decision into an activity's input, and notes in the ledger that it is under way.
import type { Json } from '../../../contract/json.js';
import type { Ledger, Step, Track } from '../../../contract/ledger.js';
import type { Work, WorkKind } from '../../../contract/messages.js';
import { referencedSteps } from '../../../contract/plan/references.js';
import { overlap } from '../../../contract/resources.js';
import { secretsFor } from '../../../contract/secrets.js';
import { undoMayStillLand } from './effects.js';
import { type Env, type Move, setupOf, stepsOf, timeOf } from './move.js';
import { keyGoodUntil } from './settle.js';
import {
  acceptedAttempt,
  acknowledged,
  attemptsOf,
  MAX_PATIENCE,
  metChange,
  patience,
  quietAt,
  unanswered,
} from './track.js';

export function keyOf(keySeed: string, index: number): string {
  return `tb_${keySeed}_${index + 1}`;
}

export function undoKeyOf(step: Step): string {
  return `${step.key.replace(/_r\d+$/, '')}_undo`;
}

export function start(kind: WorkKind, saga: Ledger, step: Step, { now }: Env): Move {
  const { terms, call, undo } = step;
  const backward = kind === 'undo' || kind === 'verify';
  const track: Track = backward && undo ? undo : step;
  const writes = kind === 'run' || kind === 'undo';
  const again = writes && call?.reversibility !== 'read' && unanswered(track).length + acknowledged(track).length > 0;
  const { queueTimeout } = setupOf(saga);
  const wait =
    kind === 'lookup' || kind === 'verify' ? Math.min(MAX_PATIENCE, queueTimeout) : patience(track, queueTimeout);
  const notAfter = Math.min(now + wait + terms.timeout, again ? keyGoodUntil(track, terms) : Infinity);

  const work: Work = {
    kind,
    saga: saga.id,
    step: step.id,
    tool: step.tool,
    args: step.args,
    key: track.key,
    startedAt: track.attempts.find(({ key }) => key === track.key)?.startedAt ?? timeOf(now),
    scheduledAt: timeOf(now),
    patience: wait,
    notAfter: timeOf(notAfter),
    agent: saga.agent,
    agentFromPlan: saga.agentFromPlan,
    user: saga.user,
    context: step.live?.traceparent ? { ...saga.context, traceparent: step.live.traceparent } : saga.context,
  };
  if (!call) work.results = step.live ? [] : resultsFor(saga, step);
  if (!call && step.live) work.first = step.live.scope ? 'rest' : isAlone(saga, step) ? 'all' : 'scope';
  work.target = targetOf(saga, step, work);
  const sources = work.results?.map(([id]) => id) ?? [];
  const secrets = secretsFor(step, sources, { steps: stepsOf(saga), context: saga.context });
  if (secrets.length > 0) work.secrets = secrets;
  if (kind !== 'prepare') work.before = step.before;
  if (kind === 'run') Object.assign(work, { otherKey: undoKeyOf(step), fingerprint: call?.fingerprint });
  if (backward) {
    const { key: otherKey, after, result, inDoubt } = step;
    // Forcing an undo past its window, or without its result, is no leave to write over a change that nobody has seen.
    const force = saga.stop?.force ?? (metChange(track) ? undo?.forced : undefined);
    const resultByHand = undo?.forced ? undefined : step.resultByHand;
    const forcedOver = force && undo?.forcedOver && { ...undo.forcedOver };
    const interrupted = attemptsOf(track).some(({ outcome }) => outcome === 'unknown') || undefined;
    Object.assign(work, { otherKey, after, result, inDoubt, force, forcedOver, resultByHand, interrupted });
  }
  if (kind === 'undo' && undo?.again && !again) work.restoredSince = restoredSince(saga, step);
  if (kind === 'run' && call?.reversibility === 'read') work.reads = true;
  if (kind === 'lookup' && acceptedAttempt(step))
    Object.assign(work, { accepted: true, result: step.result, after: step.after });
  if (kind === 'lookup' || kind === 'verify') {
    const lost = unanswered(track).filter(({ accepted }) => !accepted);
    if (lost.length > 0) work.unanswered = lost.slice(-10).map(({ startedAt }) => startedAt);
    delete step.engine.lateAnswer;
  }
  if (writes && track.approval?.proofs) work.approval = { gate: track.approval.gate, proofs: track.approval.proofs };
  if (again) work.again = true;
  if (kind !== 'prepare' && call?.reversibility !== 'read' && call?.resources.length) {
    // The lock lapses by itself, once a dead holder's request can no longer land.
    const until = notAfter + Math.max(terms.settleWithin ?? 0, Math.min(terms.timeout, 5000));
    work.lock = { resources: call.resources, until: timeOf(until) };
  }

  step.engine.busy = kind;
  delete step.engine.fresh;
  if (writes) {
    track.attempts.push({ key: track.key, startedAt: work.scheduledAt, notAfter: work.notAfter, outcome: 'in-flight' });
    step.state = backward ? 'undoing' : 'submitted';
  } else if (kind !== 'prepare') {
    track.checks.push({ startedAt: work.scheduledAt, afterAttempts: track.attempts.length });
  }
  return { kind: 'work', work };
}

/** Starts the work at `at`, and waits until then. */
export function startAt(at: number, kind: WorkKind, saga: Ledger, step: Step, env: Env): Move {
  if (at <= env.now) return start(kind, saga, step, env);
  const verb = { prepare: 'try', run: 'try', lookup: 'look up', undo: 'undo', verify: 'verify the undo of' }[kind];
  return { kind: 'wait', until: at, why: `Waiting to ${verb} ${step.tool}` };
}

/** The `before` of the step that was undone last, of those that ran before this one on the same resources. */
function restoredSince(saga: Ledger, step: Step): Json | undefined {
  const sentAt = ({ attempts }: Step): number => Date.parse(attempts.at(-1)?.startedAt ?? '');
  const undoneAt = ({ undo }: Step): number => Date.parse(undo?.endedAt ?? '');
  const resources = step.call?.resources ?? [];
  const isOnSame = ({ call, tool }: Step): boolean =>
    resources.length > 0 ? overlap(resources, call?.resources ?? []) : tool === step.tool && !call?.resources.length;
  return stepsOf(saga)
    .filter((other) => other.state === 'undone' && isOnSame(other))
    .filter((other) => sentAt(other) <= sentAt(step) && undoneAt(other) > sentAt(step))
    .sort((a, b) => undoneAt(a) - undoneAt(b))
    .at(-1)?.before;
}

/** Once a step is prepared, it keeps that worker's target. Before that, the client that asked for it decides. */
function targetOf(saga: Ledger, { tool, terms, call, live }: Step, { first }: Work): Work['target'] {
  if (call) return terms.target ?? '';
  const asked = (live ?? setupOf(saga)).caller?.targets.find(([name]) => name === tool)?.[1];
  // The saga's worker may have only a stand-in for a tool that has a queue of its own.
  const known = asked ?? (terms.queue ? undefined : terms.target);
  // A live call may name a tool that no worker has, and that is refused at once.
  return first && first !== 'rest' ? known : (known ?? '');
}

/** With other work about, a live call is not snapshot or guarded until its turn on its resources has come. */
function isAlone(saga: Ledger, step: Step): boolean {
  const others = stepsOf(saga).some(({ id, live }) => id !== step.id && !live?.settledAt);
  return !others && saga.live?.undos.every(({ done }) => done) === true;
}

/** Only a step whose effect stands can be referred to. */
function resultsFor(saga: Ledger, step: Step): [string, Json][] {
  const wanted = new Set(referencedSteps(step.args));
  if (wanted.size === 0) return [];
  return stepsOf(saga).flatMap(({ id, state, result }): [string, Json][] =>
    wanted.has(id) && state === 'confirmed' && result !== undefined ? [[id, result]] : [],
  );
}

/**
 * Nothing deduplicates a `'natural'` request, so an unanswered one can land after a later write and overwrite it.
 * So can an undo that was left unsettled. Returns when every such request that could touch this step's resources has had its time.
 */
export function strayRequestsEndAt(saga: Ledger, step: Step): number {
  const mine = step.call?.resources ?? [];
  const overlaps = (theirs: string[]): boolean => mine.length === 0 || theirs.length === 0 || overlap(mine, theirs);
  let end = 0;
  for (const other of stepsOf(saga)) {
    const { terms, call, undo } = other;
    if (!call || call.reversibility === 'read' || other.id === step.id) continue;
    const strayCall = terms.idempotency === 'natural' && unanswered(other).length > 0;
    const strays = [...(strayCall ? [other] : []), ...(undo && undoMayStillLand(other) ? [undo] : [])];
    for (const track of strays) if (overlaps(call.resources)) end = Math.max(end, quietAt(track, terms) ?? 0);
  }
  return end;
}

// Builds an activity's input, and registers the attempt in the ledger before the activity starts.
import type { Json } from '../../../contract/common/json.js';
import { awaitedAnswer, deferredAttempt } from '../../../contract/ledger/deferral.js';
import type { Ledger, Step, Time, Track } from '../../../contract/ledger/ledger.js';
import { referencedSteps } from '../../../contract/plan/references.js';
import { secretsFor } from '../../../contract/secrets/redact.js';
import { waitText } from '../../../contract/wording/waits.js';
import type { CommonWork, UndoFields, Work, WorkKind, WorkOf } from '../../../contract/protocol/work.js';
import {
  acceptedAttempt,
  acknowledged,
  attemptsOf,
  foundChange,
  lastIfOver,
  lastSentAt,
  mayHaveLanded,
  sent,
  unanswered,
  wasObjectedTo,
} from './attempts.js';
import { shareResources } from './conflicts.js';
import { isRead } from './effects.js';
import { type Env, type Move, setupOf, timeOf } from './move.js';
import { partFields } from './part.js';
import { MAX_QUEUE_WAIT, queueWait } from './retry.js';
import { keyGoodUntil, lockEndsAt, undoLockEndsAt } from './settle.js';
import { identityOf, isActive } from '../tree/branches.js';
import { statesExpected } from '../tree/redo-values.js';

export function keyOf(keySeed: string, index: number): string {
  return `tb_${keySeed}_${index + 1}`;
}

export function undoKeyOf(step: Step): string {
  return `${step.key.replace(/_r\d+$/, '')}_undo`;
}

/** Adds the attempt to the ledger, and returns the work. transition/work.ts then starts its activity. */
export function registerWork(kind: WorkKind, saga: Ledger, step: Step, { now }: Env): Move {
  const work = workFor(kind, saga, step, now);
  const { key, scheduledAt: startedAt, notAfter } = work;
  const track = trackFor(kind, step);
  step.engine.busy = kind;
  // `fresh` says that nothing has happened since the step was prepared, which is no longer so.
  delete step.engine.fresh;
  if (kind === 'run' || kind === 'undo') {
    track.attempts.push({ key, startedAt, notAfter, outcome: 'in-flight' });
    step.state = kind === 'undo' ? 'undoing' : 'submitted';
  } else if (kind !== 'prepare') {
    track.checks.push({ startedAt, afterAttempts: track.attempts.length });
    delete step.engine.lateAnswer;
  }
  return { kind: 'work', work };
}

/** Registers the work if `at` has come, and otherwise waits until then. */
export function registerWorkAt(at: number, kind: WorkKind, saga: Ledger, step: Step, env: Env): Move {
  if (at <= env.now) return registerWork(kind, saga, step, env);
  const [{ tool }, awaited] = [step, awaitedAnswer(step)];
  const why = waitText(awaited ? { code: 'deferred', tool, awaited } : { code: 'work', kind, tool });
  return { kind: 'wait', until: at, why };
}

function trackFor(kind: WorkKind, step: Step): Track {
  return kind === 'undo' || kind === 'verify' ? (step.undo ?? step) : step;
}

export function workFor(kind: WorkKind, saga: Ledger, step: Step, now: number): Work {
  const { terms, call, live, before } = step;
  const track = trackFor(kind, step);
  // `again`: an earlier attempt may have taken effect, so this one must end while the provider still has the key.
  const again = ((kind === 'run' || kind === 'undo') && !isRead(step) && mayHaveLanded(track)) || undefined;
  const { queueTimeout } = setupOf(saga);
  const wait =
    kind === 'lookup' || kind === 'verify' ? Math.min(MAX_QUEUE_WAIT, queueTimeout) : queueWait(track, queueTimeout);
  const notAfter = Math.min(now + wait + terms.timeout, again ? keyGoodUntil(track, terms) : Infinity);
  const sources = call ? undefined : referencedResults(saga, step);
  const results = sources?.map(({ name, result }): [string, Json] => [name, result]);
  const first = call || !live ? undefined : live.scope ? 'rest' : isAlone(saga, step) ? 'all' : 'scope';
  const secrets = secretsFor(step, sources?.map(({ id }) => id) ?? [], saga);
  const scheduledAt = timeOf(now);
  const { agent, user, context } = identityOf(saga, step);

  const common: CommonWork = {
    saga: saga.id,
    step: step.id,
    tool: step.tool,
    target: targetOf(saga, step),
    args: step.args,
    key: track.key,
    startedAt: track.attempts.find(({ key }) => key === track.key)?.startedAt ?? scheduledAt,
    scheduledAt,
    patience: wait,
    notAfter: timeOf(notAfter),
    agent,
    agentFromPlan: saga.agentFromPlan,
    parentAgents: live?.actor?.parents,
    user,
    context,
    secrets: secrets.length > 0 ? secrets : undefined,
  };
  if (terms.perCall && (kind !== 'prepare' || sent(step).length > 0))
    common.fixedTerms = { idempotency: terms.idempotency, settleWithin: terms.settleWithin };
  // Not a spread: V8 is slow to add fields after one.
  if (kind === 'prepare')
    return Object.assign(
      common,
      { kind, results, first, argsFrom: first && live?.argsFrom } as const,
      statesExpected(saga, step),
    );

  Object.assign(common, partFields(track));
  // A read that finds the request releases its lock. Nothing deduplicates a 'natural' request, so if one of several
  // has landed, the others still can.
  const mayLand = unanswered(track).length + acknowledged(track).length;
  const othersMayLand = (kind === 'lookup' || kind === 'verify') && terms.idempotency === 'natural' && mayLand > 1;
  const lock = othersMayLand ? undefined : lockFor(kind, step, notAfter);
  const approval = track.approval?.proofs && { gate: track.approval.gate, proofs: track.approval.proofs };
  switch (kind) {
    case 'run': {
      // `otherKey` is the undo's key in a call, and the call's key in an undo.
      const [otherKey, fingerprint, reads] = [undoKeyOf(step), call?.fingerprint, isRead(step) || undefined];
      return Object.assign(common, { kind, before, lock, approval, again, otherKey, fingerprint, reads });
    }
    case 'lookup': {
      const accepted = acceptedAttempt(step) && { accepted: true as const, result: step.result, after: step.after };
      return Object.assign(common, { kind, before, lock }, readFields(step, track), accepted);
    }
    case 'undo': {
      // `track.again` is another fact: this is a new undo, under a new key, of a step that someone else had taken back.
      const restoredSince = track.again && !again ? latestRestored(saga, step) : undefined;
      // Forcing past a conflict, or past the undo window, does not skip a guard that nobody has heard.
      const skipsGuards = saga.stop?.force ?? (wasObjectedTo(track) ? step.undo?.forced : undefined);
      return Object.assign(
        common,
        { kind, before, lock, approval, again, restoredSince, skipsGuards },
        undoFields(saga, step, track),
      );
    }
    case 'verify':
      return Object.assign(common, { kind, before, lock }, readFields(step, track), undoFields(saga, step, track));
  }
}

function undoFields(saga: Ledger, step: Step, track: Track): UndoFields {
  const { key: otherKey, result, inDoubt, undo } = step;
  const after = track.part?.after ?? step.after;
  // Forcing past the undo window, or without a result, does not skip the comparison with the present state.
  const force = saga.stop?.force ?? (foundChange(track) ? undo?.forced : undefined);
  const resultByHand = undo?.forced ? undefined : step.resultByHand;
  const interrupted =
    attemptsOf(track).some(({ outcome }) => outcome === 'unknown' || outcome === 'partly') || undefined;
  const noResult = (result === undefined && acknowledged(step).length > 0 && !undo?.forced) || undefined;
  const ofResult = { result, resultByHand, noResult };
  return { otherKey, after, inDoubt, force, forcedOver: force && undo?.forcedOver, interrupted, ...ofResult };
}

/** The lock expires by itself, once the request of a dead holder can no longer land. */
function lockFor(kind: WorkKind, step: Step, notAfter: number): Work['lock'] {
  const { call, terms } = step;
  if (isRead(step) || !call?.resources.length) return undefined;
  const endsAt = kind === 'undo' ? undoLockEndsAt : lockEndsAt;
  const lock = { resources: call.resources, until: timeOf(endsAt(terms, notAfter)) };
  const waitsForOwn = terms.idempotency === 'none' && (kind === 'run' || kind === 'undo');
  const over = waitsForOwn ? [step, step.undo].flatMap((track) => (track && lastIfOver(track)) ?? []) : [];
  return over.length > 0 ? { ...lock, over: over.map(({ key, startedAt }) => ({ key, startedAt })) } : lock;
}

function readFields(
  { engine }: Step,
  track: Track,
): Pick<WorkOf<'lookup'>, 'unanswered' | 'deferred' | 'completed' | 'several' | 'othersRuledOut'> {
  const attempt = deferredAttempt(track);
  const deferred = attempt && { ...attempt.deferred, startedAt: attempt.startedAt };
  // A refusal stays in the store after it has settled its attempt.
  const reached = track.attempts.filter(
    ({ key, outcome, deferred: later }) =>
      key === track.key && outcome !== 'partly' && (later ?? (outcome === 'unknown' || outcome === 'refused')),
  );
  const several = reached.length > 1 || undefined;
  const othersRuledOut = (several && reached.filter(({ ruledOut }) => ruledOut !== 'check').length === 1) || undefined;
  return {
    unanswered: unansweredTimes(track),
    deferred,
    several,
    othersRuledOut,
    completed: engine.completion && true,
  };
}

function unansweredTimes(track: Track): Time[] | undefined {
  const lost = unanswered(track).filter(({ accepted }) => !accepted);
  return lost.length > 0 ? lost.slice(-10).map(({ startedAt }) => startedAt) : undefined;
}

/** The `before` of the step that was undone last, of those that ran before this one on the same resources. */
function latestRestored(saga: Ledger, step: Step): Json | undefined {
  const undoneAt = ({ undo }: Step): number => Date.parse(undo?.endedAt ?? '');
  const isOnSame = (other: Step): boolean =>
    step.call?.resources.length
      ? shareResources(step, other)
      : other.tool === step.tool && !other.call?.resources.length;
  return saga.steps
    .filter((other) => other.state === 'undone' && isOnSame(other))
    .filter((other) => lastSentAt(other) <= lastSentAt(step) && undoneAt(other) > lastSentAt(step))
    .sort((a, b) => undoneAt(a) - undoneAt(b))
    .at(-1)?.before;
}

/** Once a step is prepared, it keeps that worker's target. Before that, the client that asked for it decides. */
function targetOf(saga: Ledger, { tool, terms, call, live }: Step): string | undefined {
  if (call) return terms.target ?? '';
  const asked = (live ?? setupOf(saga)).caller?.targets.find(([name]) => name === tool)?.[1];
  // The saga's worker may have only a placeholder for a tool that has a queue of its own.
  const known = asked ?? (terms.queue ? undefined : terms.target);
  // A live call may name a tool that no worker has. With no target, it is refused at once.
  return live && !live.scope ? known : (known ?? '');
}

/** If other work is open, a live call's snapshot and guards must wait until its resources are free. */
function isAlone(saga: Ledger, step: Step): boolean {
  const others = saga.steps.some((other) => other.id !== step.id && isActive(other));
  return !others && saga.live?.undos.every(({ done }) => done) === true;
}

/** Only a confirmed step's result can be referred to. */
function referencedResults(saga: Ledger, { live, args }: Step): { id: string; name: string; result: Json }[] {
  // In a live saga, the names that a plan gave its steps are not their ids.
  const names = new Map(
    live ? live.references?.steps.map(([name, id]) => [id, name]) : referencedSteps(args).map((id) => [id, id]),
  );
  if (names.size === 0) return [];
  return saga.steps.flatMap(({ id, state, result }) => {
    const name = names.get(id);
    return name !== undefined && state === 'confirmed' && result !== undefined ? [{ id, name, result }] : [];
  });
}

// A ledger's parts as records. They are given parts that have been redacted.
import type { Decision, Ignored, Ledger, Step, Track } from '../../../contract/ledger/ledger.js';
import { traceIdOf } from '../../../contract/protocol/trace.js';
import { awaitedAnswer } from '../../../contract/ledger/deferral.js';
import type { CallRecord, DecisionRecord, IgnoredRecord, SagaRecord, Sent, Subject, UndoRecord } from './records.js';

export function subjectOf({ id, agent, agentFromPlan, user }: Ledger): Subject {
  return { saga: id, agent, agentFromPlan, user };
}

/** The host's `context` stays out: it may hold a credential that no tool of this saga names. */
export function sagaRecord(ledger: Ledger): SagaRecord {
  const { startedAt, endedAt, status, live, goal, reason, context, faults, stuck } = ledger;
  return {
    type: 'saga',
    at: startedAt,
    endedAt,
    ...subjectOf(ledger),
    status,
    live: live && true,
    goal,
    reason,
    traceId: traceIdOf(context),
    faults: faults.length > 0 ? faults : undefined,
    stuck: stuck && {
      cause: stuck.cause,
      step: stuck.step,
      discrepancy: stuck.discrepancy,
      owner: stuck.owner,
      since: stuck.since,
    },
  };
}

/** When its first attempt began, and when its last attempt or lookup ended. There is no end while a request is in flight, or its deferred answer has not come. */
function spanOf(
  { attempts, checks }: Track,
  otherwise: string | undefined,
  isAwaited: boolean,
): Pick<Sent, 'at' | 'endedAt'> {
  if (attempts.length === 0) return { at: otherwise, endedAt: otherwise };
  const ends = [...attempts, ...checks].map(({ startedAt, endedAt = startedAt }) => endedAt);
  return {
    at: attempts[0]?.startedAt,
    endedAt: attempts.at(-1)?.outcome === 'in-flight' || isAwaited ? undefined : ends.sort().at(-1),
  };
}

function sent({
  attempts,
  checks,
  approval,
  part,
}: Track): Pick<Sent, 'requestIds' | 'attempts' | 'checks' | 'approval' | 'part'> {
  return {
    requestIds: [...new Set(attempts.flatMap(({ requestId }) => requestId ?? []))],
    attempts: attempts.map(({ found: _found, foundWhole: _whole, ...attempt }) => attempt),
    checks: checks.map(({ found: _found, foundWhole: _whole, ...check }) => check),
    approval: approval && { gate: approval.gate, by: approval.by },
    part: part && { result: part.result, byHand: part.byHand },
  };
}

export function callRecord(
  subject: Subject,
  step: Step,
  whatIsLeft: Pick<CallRecord, 'reverse' | 'remains'>,
  snapshots: boolean,
): CallRecord {
  const { id, tool, state, call, args, edits, result, resultByHand, accepted, before, after, reason } = step;
  return {
    type: 'call',
    ...spanOf(step, step.live?.settledAt, awaitedAnswer(step)?.of === 'call'),
    ...subject,
    step: id,
    tool,
    state,
    summary: call?.summary,
    reversibility: call?.reversibility,
    resources: call?.resources,
    args,
    edits,
    result,
    resultByHand,
    accepted,
    ...(snapshots && { before, after }),
    waivedBy: call?.waivedBy,
    redoes: step.live?.redoes,
    redoneAs: step.live?.redoneAs,
    reason,
    ...sent(step),
    ...whatIsLeft,
  };
}

export function undoRecord(subject: Subject, step: Step): UndoRecord | undefined {
  const { id, tool, state, call, undo, live } = step;
  if (!undo) return undefined;
  const { verified, byHand, forced, residue, alreadyBack, saved } = undo;
  const { at, endedAt } = spanOf(undo, undo.endedAt, awaitedAnswer(step)?.of === 'undo');
  const summary = call?.undoSummary ?? `Undo: ${call?.summary ?? id}`;
  const times = { at, endedAt: undo.endedAt ?? endedAt };
  return {
    type: 'undo',
    ...times,
    ...subject,
    step: id,
    tool,
    state,
    summary,
    verified,
    byHand,
    forced,
    residue,
    alreadyBack,
    saved,
    setAside: live?.setAside,
    keptByUser: live?.keptBy === undefined ? undefined : true,
    ...sent(undo),
  };
}

export function decisionRecord(subject: Subject, decision: Decision): DecisionRecord {
  const { at, action, by, signed, via, reason, gate, step, as, force, edited, corrects } = decision;
  const proof = signed ? 'signed' : by !== undefined ? 'self-declared' : via === 'engine' ? 'engine' : 'anonymous';
  return { type: 'decision', at, ...subject, step, action, by, proof, via, reason, gate, as, force, edited, corrects };
}

/** What the signal held stays out: it could be anything. */
export function ignoredRecord(subject: Subject, { at, signal, why }: Ignored): IgnoredRecord {
  return { type: 'ignored', at, ...subject, signal, reason: why };
}

// What a conversation's tree adds to an audit: whose each record is, and the records of branches and turns.
import type { Decision, Ledger, Step } from '../../../contract/ledger/ledger.js';
import { isUnder, originOfStep } from '../../../contract/ledger/origin.js';
import { type Branch, isWithin, type Turn } from '../../../contract/ledger/tree.js';
import { branchWithId, narrow } from '../../../workflows/machine/index.js';
import { subjectOf } from './describe.js';
import type { BranchRecord, Subject, TurnRecord } from './records.js';

/** The part of one saga that was asked for. With neither, all of it. */
export interface Scope {
  branches?: string[];
  subAgent?: string;
}

export function isInScope({ branches, subAgent }: Scope, record: Subject): boolean {
  return (
    (!branches || branches.some((id) => isWithin(record.branch, id))) &&
    (subAgent === undefined || isUnder(record, subAgent))
  );
}

export function subjectOfStep(ledger: Ledger, step: Step): Subject {
  const { plan: _plan, ...origin } = originOfStep(ledger, step);
  const { turn, childTurns } = step.live ?? {};
  return {
    ...subjectOf(ledger),
    ...origin,
    ...(turn && { turn }),
    ...(childTurns && { childTurns: childTurns.map(([, id]) => id) }),
  };
}

function subjectOfBranch(ledger: Ledger, branch: string | undefined): Subject {
  const actor = branchWithId(ledger, branch)?.actor;
  const who = actor?.parents.length && { agent: actor.agent, parents: actor.parents.flatMap((agent) => agent ?? []) };
  return { ...subjectOf(ledger), ...who, ...(branch && { branch }) };
}

/** `known` has the steps of earlier runs, since a decision can stay in the ledger longer than its step. */
export function subjectOfDecision(ledger: Ledger, decision: Decision, known: Map<string, Subject>): Subject {
  const { step, branch, turn } = decision;
  return known.get(step ?? '') ?? { ...subjectOfBranch(ledger, branch), ...(turn && { turn }) };
}

export function branchRecord(ledger: Ledger, { id, kind, parent, title }: Branch): BranchRecord {
  const { startedAt, endedAt, status, reason, faults } = narrow(ledger, id) as Ledger;
  return {
    type: 'branch',
    at: startedAt,
    endedAt,
    ...subjectOfBranch(ledger, id),
    kind,
    parent,
    status,
    goal: title,
    reason,
    faults: faults.length > 0 ? faults : undefined,
  };
}

export function turnRecord(ledger: Ledger, { id, title, branch, startedAt }: Turn): TurnRecord {
  return { type: 'turn', at: startedAt, ...subjectOfBranch(ledger, branch), turn: id, summary: title };
}

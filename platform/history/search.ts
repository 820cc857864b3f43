// The visibility query for a search. It holds for every saga that matches, and may hold for others: check each row.
import { hasEnded, type Status, type Time } from '../../contract/ledger/ledger.js';
import { MORE_TOOLS, SUB_AGENTS } from '../../contract/protocol/memo.js';
import { WORKFLOWS } from '../../contract/protocol/names.js';
import { mayFollow, type Position } from './position.js';
import { literal, mayEqual, mayStartWith } from './query.js';
import { IS_SAGA } from './rows.js';
import { IS_OPEN } from './survey.js';

export interface SagaQuery {
  idPrefix?: string;
  status?: Status;
  agent?: string;
  tool?: string;
  since?: Time;
  until?: Time;
  /** Leaves out what is listed before this. */
  from?: Position;
  limit: number;
}

/** No worker has begun it, or it ran before the attributes were registered. */
const HAS_NO_ATTRIBUTES = 'TakebackStatus IS NULL';
/** A run that was terminated, or that continued as new, has attributes that are out of date. */
const IS_UNSURE = `${HAS_NO_ATTRIBUTES} OR ExecutionStatus NOT IN ('Running', 'Completed')`;
const IS_LAST_RUN = "ExecutionStatus != 'ContinuedAsNew'";

const all = (conditions: (string | false | undefined)[]): string => conditions.filter(Boolean).join(' AND ');

export const mayBeOf = (agent: string): string =>
  `(${mayEqual('TakebackAgent', agent)} OR TakebackTool = ${literal(SUB_AGENTS)} OR ${HAS_NO_ATTRIBUTES})`;

/**
 * A run's start is not its saga's. So this takes every open run and every follow-up, and finds a closed saga that
 * continued as new after `until` by the run that it had then.
 */
function mayStartBy(until: Time): string {
  const started = `StartTime <= ${literal(new Date(Date.parse(until) + 1).toISOString())}`;
  const lastRun = `${IS_LAST_RUN} AND (${started} OR ${IS_OPEN} OR WorkflowType = '${WORKFLOWS.resume}')`;
  return `((${lastRun}) OR (${started} AND CloseTime >= ${literal(until)}))`;
}

/** It names none of takeback's search attributes, so every namespace takes it. */
export function plainQuery({ idPrefix, status, since, until, from }: SagaQuery): string {
  return all([
    IS_SAGA,
    until ? mayStartBy(until) : IS_LAST_RUN,
    status && !hasEnded(status) && IS_OPEN,
    idPrefix && mayStartWith('WorkflowId', idPrefix),
    since && `(${IS_OPEN} OR CloseTime >= ${literal(since)})`,
    from && mayFollow(from),
  ]);
}

export function narrowQuery(query: SagaQuery): string {
  const { status, agent, tool } = query;
  return all([
    plainQuery(query),
    status && `(TakebackStatus = ${literal(status)} OR ${IS_UNSURE})`,
    agent && mayBeOf(agent),
    // An invalid plan can name a tool in text that no query can hold.
    tool && /^\w[\w.-]*$/.test(tool) && `(TakebackTool IN (${literal(tool)}, ${literal(MORE_TOOLS)}) OR ${IS_UNSURE})`,
  ]);
}

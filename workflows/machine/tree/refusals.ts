// Why a conversation does not take a request about its tree.
import { sameJson } from '../../../contract/common/json.js';
import type { Ledger } from '../../../contract/ledger/ledger.js';
import type { LiveRequest } from '../../../contract/ledger/live.js';
import { branchId, isBranchName, MAX_BRANCH_DEPTH } from '../../../contract/ledger/tree.js';
import { LIMITS } from '../../../contract/limits.js';
import type { Refusal } from '../../../contract/wording/refusals.js';
import { actorFor, type Asked } from './add.js';
import { branchesAround, branchWithId, isClosing, isIn, isQueued, stopAround } from './branches.js';

export function whyNotInTree(saga: Ledger, request: LiveRequest): Refusal | undefined {
  const { branch: id } = request;
  if (request.ask === 'keep') return whyNotKept(saga, request);
  if (id !== undefined) {
    const [kind, stop] = [branchWithId(saga, id)?.kind, stopAround(saga, id)];
    if (kind === undefined || kind === 'plan') return { code: 'no-such-branch', id };
    if (stop) return { code: 'stopped', stop };
    if (isClosing(saga, id)) return { code: 'closed' };
  }
  if (request.ask !== 'branch' && request.ask !== 'plan') return undefined;

  if (!isBranchName(request.name)) return { code: 'branch-name' };
  if (branchesAround(saga, id).length >= MAX_BRANCH_DEPTH) return { code: 'too-deep', count: MAX_BRANCH_DEPTH };
  if (isNameTaken(saga, request)) return { code: 'name-in-use', name: request.name };
  const field = request.ask === 'branch' ? changedInContext(saga, request) : undefined;
  if (field !== undefined) return { code: 'context-changed', field };
  const isFull = request.ask === 'plan' && saga.steps.filter(isQueued).length >= LIMITS.steps;
  return isFull ? { code: 'too-many-waiting', count: LIMITS.steps } : undefined;
}

/** Whoever opens a child can undo its steps, archived ones too. So only its own agent may open it again. */
function isNameTaken(saga: Ledger, request: Asked<'branch' | 'plan'>): boolean {
  const id = branchId(request.branch ?? saga.id, request.name);
  const known = branchWithId(saga, id);
  const archived = saga.live?.archive?.children?.find(([each]) => each === id);
  if (request.ask === 'plan' || request.kind !== 'child') return (known ?? archived) !== undefined;
  const agent = actorFor(saga, request)?.agent ?? saga.agent;
  if (known) return known.kind !== 'child' || (known.actor?.agent ?? saga.agent) !== agent;
  if (archived) return (archived[1] ?? undefined) !== agent;
  // A plan that has left the ledger.
  return saga.live?.retired?.digests.some(([, each]) => each === id) === true;
}

/** Tools and rules trust the context, for a tenant or a role. A branch that could change it could gain rights. */
function changedInContext(saga: Ledger, { branch, as }: Asked<'branch'>): string | undefined {
  const { traceparent: _, ...outer } = { ...saga.context, ...branchWithId(saga, branch)?.actor?.context };
  return Object.entries(as?.context ?? {}).find(
    ([field, value]) => Object.hasOwn(outer, field) && !sameJson(outer[field], value),
  )?.[0];
}

/** A user may give up only their own undo. An unwind, or an operator's undo, is for an operator to repair. */
function whyNotKept({ steps, live }: Ledger, { step: id, branch }: Asked<'keep'>): Refusal | undefined {
  const step = steps.find((each) => each.id === id && isIn(each, branch));
  const isAsked = live?.undos.some(({ done, choice }) => !done && choice?.steps.includes(id));
  return step?.live?.setAside && step.live.stuck && !isAsked ? undefined : { code: 'not-set-aside', id };
}

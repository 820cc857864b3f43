// Questions about a step's place in its conversation's tree.
import type { Identity, Ledger, Step } from '../../../contract/ledger/ledger.js';
import { type Branch, BRANCH_MARK, branchId, type BranchStop, isWithin } from '../../../contract/ledger/tree.js';

export function branchWithId({ live }: Ledger, id: string | undefined): Branch | undefined {
  return id === undefined ? undefined : live?.branches?.find((branch) => branch.id === id);
}

/** The branch with this id, and those that it is in, the outermost first. */
export function branchesAround({ live }: Ledger, id: string | undefined): Branch[] {
  return id === undefined ? [] : (live?.branches ?? []).filter((branch) => isWithin(id, branch.id));
}

/** With no `branch`, every step is in it. */
export const isIn = (step: Step, branch: string | undefined): boolean => isWithin(step.live?.branch, branch);
export const stepsIn = ({ steps }: Ledger, branch: string | undefined): Step[] =>
  steps.filter((step) => isIn(step, branch));

/** The id of the entry of `parent` that holds the step, unless the step is itself an entry. */
export function entryOf({ live }: Step, parent: string): string | undefined {
  if (!live?.branch || live.branch === parent) return undefined;
  const [name = ''] = live.branch.slice(parent.length + BRANCH_MARK.length).split(BRANCH_MARK);
  return branchId(parent, name);
}

/** The step's turn in the root, or in the child `branch`. */
export function turnOf({ live }: Step, branch: string | undefined): string | undefined {
  return branch === undefined ? live?.turn : live?.childTurns?.find(([id]) => id === branch)?.[1];
}

/** A plan or a nested saga that has neither completed nor finished its unwind. A child is never unfinished. */
export const isUnfinished = ({ kind, endedAt }: Branch): boolean => kind !== 'child' && endedAt === undefined;
export const isInUnfinished = (saga: Ledger, step: Step): boolean =>
  branchesAround(saga, step.live?.branch).some(isUnfinished);

export const isOfPlan = ({ live }: Step): boolean => live?.name !== undefined;
export const isQueued = ({ live, state }: Step): boolean => live?.queued === true && state === 'pending';
/** Whether the call has had its turn to start, and still needs something. */
export const isActive = (step: Step): boolean => !step.live?.settledAt && !isQueued(step);

/** Whether the root, this branch or one around it takes no more calls. */
export function isClosing(saga: Ledger, branch: string | undefined): boolean {
  return saga.live?.closing !== undefined || branchesAround(saga, branch).some(({ closed }) => closed);
}

/** The stop of this branch, or of one around it. */
export function stopAround(saga: Ledger, branch: string | undefined): BranchStop | undefined {
  return branchesAround(saga, branch).find(({ stop }) => stop)?.stop;
}

/** The branch as a saga of its own, so that a plan's rules can be asked about it. It is only for reading. */
export function asSaga(saga: Ledger, branch: Branch): Ledger {
  return { ...saga, steps: stepsIn(saga, branch.id), stop: branch.stop };
}

/** Who makes this call: its hooks, scopes, kill switches and signatures all go by this. */
export function identityOf(saga: Ledger, { live }: Step): Identity {
  const { actor, traceparent } = live ?? {};
  const context = actor?.context ? { ...saga.context, ...actor.context } : saga.context;
  return {
    agent: actor ? actor.agent : saga.agent,
    user: saga.user,
    context: traceparent ? { ...context, traceparent } : context,
  };
}

/** The step's own agent, and each agent above it. */
export function agentsOfStep(saga: Ledger, { live }: Step): string[] {
  const agents = live?.actor ? [live.actor.agent, ...live.actor.parents] : [saga.agent];
  return agents.flatMap((agent) => agent ?? []);
}

/** Every agent that acts in the ledger, the root's first. */
export function agentsOf({ agent, steps, live }: Ledger): string[] {
  const actors = [...(live?.branches ?? []).map(({ actor }) => actor), ...steps.map((step) => step.live?.actor)];
  return [...new Set([agent, ...actors.map((actor) => actor?.agent)].flatMap((each) => each ?? []))];
}

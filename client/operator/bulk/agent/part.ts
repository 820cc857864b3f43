// An agent's part of a saga. The root's agent has the whole tree. A sub-agent has its own steps and its descendants'.
import { hasEnded, type Ledger, type Step } from '../../../../contract/ledger/ledger.js';
import { isBySubAgent, isUnder } from '../../../../contract/ledger/origin.js';
import { type Branch, isWithin } from '../../../../contract/ledger/tree.js';

/** With `whole`, it holds only the agent's steps of that conversation, and is undone as an open one is. */
export type Part = Ledger & { whole?: Ledger };

/** Nothing if the agent has no part in the saga. */
export function partOfAgent(whole: Ledger, agent: string): Part | undefined {
  const { live, stop, status } = whole;
  // A conversation that has closed opens for as long as the undo of a part of it takes.
  const reopens = !stop && hasEnded(status);
  if (whole.agent === agent) return reopens && isOutOfOrder(whole) ? { ...whole, whole, status: 'running' } : whole;
  const steps = whole.steps.filter((step) => isBySubAgent(step, agent));
  const branches = live?.branches?.filter(({ actor }) => isUnder(actor, agent)) ?? [];
  if (!live || !(steps[0] ?? branches[0] ?? live.agents?.includes(agent))) return undefined;

  const ids = new Set<string | undefined>(steps.map(({ id }) => id));
  const outermost = branches.filter(({ parent }) => !branches.some(({ id }) => id === parent));
  const sum = (count: (branch: Branch) => number | undefined): number =>
    outermost.reduce((total, branch) => total + (count(branch) ?? 0), 0);
  // With no record of its branch, any step that has left the ledger may be its own.
  const archived = branches[0] ? sum((branch) => branch.archived) : (live.archive?.steps ?? 0);
  const retired = branches[0] ? sum((branch) => branch.retired?.effects) : (live.retired?.effects ?? 0);
  return {
    ...whole,
    whole,
    status: reopens ? 'running' : status,
    steps,
    gates: whole.gates.filter(({ step }) => ids.has(step)),
    stuck: ids.has(whole.stuck?.step) ? whole.stuck : undefined,
    live: {
      ...live,
      branches,
      archive: live.archive && archived > 0 ? { ...live.archive, steps: archived } : undefined,
      retired: live.retired && { effects: retired, digests: live.retired.digests },
    },
  };
}

/** A closed saga unwinds back to a step's number. A plan has its numbers from its start, and may take effect much later. */
function isOutOfOrder({ live, steps }: Ledger): boolean {
  const times = live?.branches ? steps.flatMap(({ attempts }) => attempts.at(-1)?.startedAt ?? []) : [];
  return times.some((time, index) => time < (times[index - 1] ?? time));
}

const isUnfinished = ({ kind, endedAt }: Branch): boolean => kind !== 'child' && endedAt === undefined;

export const stepsOfBranch = ({ steps }: Ledger, { id }: Branch): Step[] =>
  steps.filter(({ live }) => isWithin(live?.branch, id));

/** Its outermost plans and nested sagas that have not ended. */
export function unfinishedBranches({ live }: Part): Branch[] {
  const all = live?.branches?.filter(isUnfinished) ?? [];
  return all.filter(({ parent }) => !all.some(({ id }) => isWithin(parent, id)));
}

/** The unfinished plan of another agent that holds the step, as a redo's does. It can only be undone as a whole. */
export function foreignPlanOf({ whole, live }: Part, step: Step): Branch | undefined {
  return whole?.live?.branches?.find(
    (branch) => isUnfinished(branch) && isWithin(step.live?.branch, branch.id) && !live?.branches?.includes(branch),
  );
}

// Who made a step of a conversation, and in which branch. It is plain data, so the console's page may import it.
import type { Ledger, Origin, SagaSummary, Step } from './ledger.js';
import { type Actor, BRANCH_MARK, isWithin } from './tree.js';

const MOST_SUB_AGENTS = 100;

const stepOf = ({ steps, live }: Ledger, id: string | undefined): Step | undefined =>
  live && steps.find((step) => step.id === id);

export function originOf(ledger: Ledger, id: string | undefined): Origin {
  const step = ledger.live?.branches ? stepOf(ledger, id) : undefined;
  return step ? originOfStep(ledger, step) : {};
}

export function originOfStep({ live }: Ledger, step: Step): Origin {
  const { branch, actor } = step.live ?? {};
  const branches = [...(live?.branch ? [live.branch] : []), ...(live?.branches ?? [])];
  const plan = branch && branches.findLast(({ id, kind }) => kind !== 'child' && isWithin(branch, id));
  return {
    ...(branch && { branch }),
    ...(plan && { plan: plan.title }),
    ...(actor?.parents.length && { agent: actor.agent, parents: actor.parents.flatMap((agent) => agent ?? []) }),
  };
}

/** The id of the branch, or of the root, that a branch is in. */
export const parentOf = (branch: string): string => branch.slice(0, branch.lastIndexOf(BRANCH_MARK));

export const isSetAside = (ledger: Ledger, step: string | undefined): boolean =>
  !ledger.stop && stepOf(ledger, step)?.live?.setAside === true;

/** Whether it is `agent`, or below that agent. */
export const isUnder = (actor: Partial<Actor> | undefined, agent: string): boolean =>
  actor?.agent === agent || actor?.parents?.includes(agent) === true;

/** Whether a child that is `agent`, or one below it, made the call. With no `agent`, every step counts. */
export const isBySubAgent = ({ live }: Step, agent: string | undefined): boolean =>
  agent === undefined || isUnder(live?.actor, agent);

/** Whether a gate or a stuck step of the saga belongs to `agent`. The root's agent has the whole tree. */
export const belongsTo = (saga: Pick<SagaSummary, 'agent'>, origin: Origin, agent: string | undefined): boolean =>
  agent === undefined || saga.agent === agent || isUnder(origin, agent);

export const withSubAgent = (agents: string[] = [], agent: string): string[] =>
  agents.includes(agent) ? agents : [...agents, agent].slice(-MOST_SUB_AGENTS);

export function subAgentsOf({ agent, live }: Ledger): string[] | undefined {
  if (!live?.branch) return live?.agents;
  const inside = new Set(live.branches?.flatMap(({ actor }) => (actor?.agent === agent ? [] : (actor?.agent ?? []))));
  return inside.size > 0 ? [...inside] : undefined;
}

type Agents = Pick<SagaSummary, 'agent' | 'subAgents'>;

export const hasAgent = ({ agent, subAgents }: Agents, name: string): boolean =>
  agent === name || subAgents?.includes(name) === true;

/** False only if the agent surely has no step in the saga. A list that is full may have lost it, and a cut memo has an empty one. */
export const mayHaveAgent = (saga: Agents, name: string): boolean =>
  hasAgent(saga, name) || saga.subAgents?.length === 0 || saga.subAgents?.length === MOST_SUB_AGENTS;

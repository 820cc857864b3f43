// A saga's first activity: checks its plan, or a live saga's options, whichever client started the workflow.
import { callerFor } from '../contract/protocol/caller.js';
import { type Fault, messageOf } from '../contract/errors.js';
import { shortHash } from '../contract/common/hash.js';
import { readIdentity } from '../contract/protocol/identity.js';
import type { Setup, ToolSettings } from '../contract/ledger/ledger.js';
import { readLimits } from '../contract/protocol/live-input.js';
import type { CheckedPlan, CheckRequest } from '../contract/protocol/messages.js';
import { FOLLOW_UP_MARK } from '../contract/protocol/names.js';
import { planHash } from '../contract/plan/plan.js';
import { checkPlan } from '../contract/plan/check.js';
import { withReadGroups } from '../contract/plan/read-groups.js';
import { planScrubber } from '../contract/secrets/plan.js';
import type { Declinable } from '../contract/protocol/routing.js';
import { Scrubber } from '../contract/secrets/scrub.js';
import { scrubAll } from '../contract/secrets/redact.js';
import { whyDisabled } from '../contract/protocol/switches.js';
import type { Switches } from './authorisation/switches.js';
import type { Ports } from './ports.js';
import { missingTool } from './routing.js';
import { packSteps, unpackPlan } from './hooks/stored-values.js';

function setupOf({ workflowId, runId, caller }: CheckRequest, ports: Ports, hash = ''): Setup {
  const { catalog, searchAttributes } = ports;
  return {
    keySeed: shortHash(`${workflowId}\n${runId}`),
    gateTimeout: catalog.gateTimeout,
    queueTimeout: catalog.queueTimeout,
    searchAttributes,
    signed: catalog.approvers && true,
    caller: callerFor(caller),
    historyEvents: ports.historyEvents(),
    planHash: hash,
  };
}

export async function checkRequest(request: CheckRequest, ports: Ports): Promise<CheckedPlan> {
  const { workflowId } = request;
  const { catalog } = ports;
  const storeFaults: Fault[] = [];
  const refuse = (error: unknown): [] => {
    storeFaults.push({ path: '', message: messageOf(error) });
    return [];
  };
  const plan = await unpackPlan(request, ports.store).catch(refuse);
  const { identity, faults: identityFaults } = readIdentity(request.identity);
  const checked =
    storeFaults.length > 0
      ? { steps: [], faults: [], agent: undefined, goal: undefined }
      : await checkPlan(plan, catalog, identity);
  const faults: Fault[] = [...checked.faults, ...identityFaults];
  if (workflowId.includes(FOLLOW_UP_MARK))
    faults.push({ path: 'id', message: `a saga's id may not contain "${FOLLOW_UP_MARK}"` });

  // A saga of format 1 may be taken over by a worker that runs every read in its turn.
  const planned = request.format ? withReadGroups(checked.steps, catalog) : checked.steps;
  const steps =
    faults.length + storeFaults.length > 0
      ? []
      : await packSteps(listCredentials(planned, ports.credentials()), workflowId, ports).catch(refuse);
  const used = new Set(steps.map(({ tool }) => tool));
  // The caller's agent overrides the plan's, which a model may have written.
  const fromPlan = identity.agent === undefined && checked.agent !== undefined;
  return {
    identity: fromPlan ? { ...identity, agent: checked.agent, agentFromPlan: true } : identity,
    goal: checked.goal && planScrubber(checked.steps, identity.context, catalog).text(checked.goal),
    steps,
    terms: [...catalog.tools]
      .filter(([name]) => used.has(name))
      .map(([name, { terms }]): [string, ToolSettings] => [name, terms]),
    faults: [...storeFaults, ...faults],
    setup: setupOf(request, ports, planHash(plan)),
  };
}

/** Only a worker knows its credentials. It lists those in a step's arguments, so that every view can hide them. */
function listCredentials(steps: CheckedPlan['steps'], credentials: string[]): CheckedPlan['steps'] {
  const scrubber = new Scrubber(credentials);
  if (scrubber.isEmpty) return steps;
  return steps.map((step) => {
    const found = new Set<string>();
    scrubAll(step.args, (text) => scrubber.exact(text, found));
    return found.size > 0 ? { ...step, secrets: [...found] } : step;
  });
}

/** A live saga starts as a plan with no steps. */
export function checkLiveOptions(request: CheckRequest, ports: Ports): CheckedPlan {
  const { identity, faults } = readIdentity(request.identity);
  let { keepUndoFor, undoDepth } = ports.catalog;
  try {
    ({ keepUndoFor = keepUndoFor, undoDepth = undoDepth } = readLimits(request.limits ?? {}));
  } catch (error) {
    faults.push({ path: 'options', message: (error as Error).message });
  }
  const limits = { keepUndoFor, undoDepth, notesPlans: true } as const;
  return { identity, steps: [], terms: [], faults, setup: setupOf(request, ports), limits };
}

/** If the client that started the plan has a worker, only a worker with the same tools may check it. */
export function declineCheck(request: CheckRequest, ports: Ports): Declinable<CheckedPlan> | undefined {
  const { catalog } = ports;
  const declined = callerFor(request.caller)
    ?.targets.map(([tool, target]) => missingTool(catalog, tool, target, catalog.taskQueue))
    .find(Boolean);
  if (!declined) return undefined;
  const { identity } = readIdentity(request.identity);
  const faults = [{ path: 'steps', message: `${declined}; start that worker, and run the plan under a new id` }];
  return { identity, steps: [], terms: [], faults, setup: setupOf(request, ports), declined };
}

/** Refuses a plan that a switch would stop halfway. A switch that cannot be read now is read again at each call. */
export async function refuseIfDisabled(checked: CheckedPlan, switches: Switches): Promise<CheckedPlan> {
  if (checked.faults.length > 0) return checked;
  const targets = [
    { path: 'agent', agent: checked.identity.agent },
    ...checked.terms.map(([tool]) => ({ path: 'steps', tool })),
  ];
  const faults = await Promise.all(
    targets.map(async (target): Promise<Fault[]> => {
      const off = await switches(target).catch(() => undefined);
      return off ? [{ path: target.path, message: `${whyDisabled(off)}; \`takeback enable\` lifts that` }] : [];
    }),
  );
  return { ...checked, faults: faults.flat() };
}

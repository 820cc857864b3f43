import type { Catalog } from '../contract/catalog.js';
import { credentialsIn } from '../platform/credentials.js';
import { type Fault, messageOf } from '../contract/errors.js';
import { readIdentity } from '../contract/identity.js';
import type { Terms } from '../contract/ledger.js';
import type { CheckedPlan, CheckRequest } from '../contract/messages.js';
import { FOLLOW_UP_MARK } from '../contract/names.js';
import { planHash } from '../contract/plan/admit.js';
import { checkPlan } from '../contract/plan/check.js';
import { planScrubber } from '../contract/plan/hide.js';
import { Scrubber } from '../contract/scrub.js';
import { scrubAll } from '../contract/secrets.js';
import { setUp } from './setup.js';
import { packSteps, type Storage, wholePlan } from './whole.js';

/** Checks the whole plan, whichever client started the workflow. */
export async function checkRequest(
  request: CheckRequest,
  catalog: Catalog,
  searchAttributes: boolean,
  storage: Storage,
): Promise<CheckedPlan> {
  const { workflowId } = request;
  const unread: Fault[] = [];
  const refuse = (error: unknown): [] => {
    unread.push({ path: '', message: messageOf(error) });
    return [];
  };
  const plan = await wholePlan(request, storage).catch(refuse);
  const { identity, faults: identityFaults } = readIdentity(request.identity);
  const checked =
    unread.length > 0
      ? { steps: [], faults: [], agent: undefined, goal: undefined }
      : await checkPlan(plan, catalog, identity);
  const faults: Fault[] = [...checked.faults, ...identityFaults];
  if (workflowId.includes(FOLLOW_UP_MARK))
    faults.push({ path: 'id', message: `a saga's id may not contain "${FOLLOW_UP_MARK}"` });

  const steps =
    faults.length + unread.length > 0
      ? []
      : await packSteps(withCredentialsNoted(checked.steps), workflowId, storage).catch(refuse);
  const used = new Set(steps.map(({ tool }) => tool));
  // The host's word on who is acting outranks the plan's, which a model may have written.
  const fromPlan = identity.agent === undefined && checked.agent !== undefined;
  return {
    identity: fromPlan ? { ...identity, agent: checked.agent, agentFromPlan: true } : identity,
    goal: checked.goal && planScrubber(checked.steps, identity.context, catalog).text(checked.goal),
    steps,
    terms: [...catalog.tools]
      .filter(([name]) => used.has(name))
      .map(([name, { terms }]): [string, Terms] => [name, terms]),
    faults: [...unread, ...faults],
    setup: { ...setUp(request, catalog, searchAttributes), planHash: planHash(plan) },
  };
}

/** Only a worker knows its credentials, so it notes those that a step's arguments hold before anyone is shown them. */
function withCredentialsNoted(steps: CheckedPlan['steps']): CheckedPlan['steps'] {
  const scrubber = new Scrubber(credentialsIn());
  if (scrubber.isEmpty) return steps;
  return steps.map((step) => {
    const found = new Set<string>();
    scrubAll(step.args, (text) => scrubber.exact(text, found));
    return found.size > 0 ? { ...step, secrets: [...found] } : step;
  });
}

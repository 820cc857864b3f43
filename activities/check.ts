import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { Catalog } from '../contract/catalog.js';
import { type Fault, messageOf } from '../contract/errors.js';
import { readIdentity } from '../contract/identity.js';
import type { Terms } from '../contract/ledger.js';
import type { CheckedPlan, CheckRequest } from '../contract/messages.js';
import { FOLLOW_UP_MARK } from '../contract/names.js';
import { planHash } from '../contract/plan/admit.js';
import { checkPlan } from '../contract/plan/check.js';
import { packSteps, type Storage, wholePlan } from './whole.js';

/** Well short of Temporal's limits of 51,200 events and 2,000 Updates a run. */
const historyEvents = z.coerce.number().int().min(20).max(6000).catch(3000);

/** Checks the whole plan, whichever client started the workflow. */
export async function checkRequest(
  request: CheckRequest,
  catalog: Catalog,
  searchAttributes: boolean,
  storage: Storage,
): Promise<CheckedPlan> {
  const { workflowId, runId } = request;
  const unread: Fault[] = [];
  const refuse = (error: unknown): [] => {
    unread.push({ path: '', message: messageOf(error) });
    return [];
  };
  const plan = await wholePlan(request, storage).catch(refuse);
  const checked =
    unread.length > 0 ? { steps: [], faults: [], agent: undefined, goal: undefined } : await checkPlan(plan, catalog);
  const { identity, faults: identityFaults } = readIdentity(request.identity);
  const faults: Fault[] = [...checked.faults, ...identityFaults];
  if (workflowId.includes(FOLLOW_UP_MARK))
    faults.push({ path: 'id', message: `a saga's id may not contain "${FOLLOW_UP_MARK}"` });

  const steps =
    faults.length + unread.length > 0 ? [] : await packSteps(checked.steps, workflowId, storage).catch(refuse);
  const used = new Set(steps.map(({ tool }) => tool));
  return {
    // The host's word on who is acting outranks the plan's, which a model may have written.
    identity: { ...identity, agent: identity.agent ?? checked.agent },
    goal: checked.goal,
    steps,
    terms: [...catalog.tools]
      .filter(([name]) => used.has(name))
      .map(([name, { terms }]): [string, Terms] => [name, terms]),
    faults: [...unread, ...faults],
    setup: {
      planHash: planHash(plan),
      keySeed: createHash('sha256').update(`${workflowId}\n${runId}`).digest('hex').slice(0, 32),
      gateTimeout: catalog.gateTimeout,
      queueTimeout: catalog.queueTimeout,
      searchAttributes,
      historyEvents: historyEvents.parse(process.env.TAKEBACK_HISTORY_EVENTS),
    },
  };
}

// Whether a piece of work is this worker's. Only a tool's name and target count, so a new version strands nothing.
import { callerFor } from '../contract/caller.js';
import type { Catalog } from '../contract/catalog.js';
import { readIdentity } from '../contract/identity.js';
import type { CheckedPlan, CheckRequest, Outcome } from '../contract/messages.js';
import type { Declinable, RoutedWork } from '../contract/routing.js';
import { unfit } from './perform.js';
import { referToQueue } from './queues.js';
import { setUp } from './setup.js';

/** What is missing, if this worker, on the queue `here`, does not have the tool with that target. */
function missing({ tools }: Catalog, tool: string, target: string, here: string): string | undefined {
  const terms = tools.get(tool)?.terms;
  // The workers on a tool's own queue judge its target. This one may have only a stand-in.
  if (terms && (target === '' || terms.target === target || (terms.queue ?? here) !== here)) return undefined;
  const wanted = `no worker on task queue "${here}" has the tool ${tool}${target && ` for ${target}`}`;
  return terms?.target ? `${wanted} (one has it for ${terms.target})` : wanted;
}

/** The answer to work that belongs to another worker or another queue. */
export function sendElsewhere(work: RoutedWork, catalog: Catalog, here: string): Declinable<Outcome> | undefined {
  const declined = work.target === undefined ? undefined : missing(catalog, work.tool, work.target, here);
  return declined ? { ...unfit(work, declined, 'no-worker'), declined } : referToQueue(work, catalog, here);
}

/** A plan is checked against the tools of the client that started it, if that client has a worker. */
export function declineCheck(
  request: CheckRequest,
  catalog: Catalog,
  searchAttributes: boolean,
): Declinable<CheckedPlan> | undefined {
  const declined = callerFor(request.caller)
    ?.targets.map(([tool, target]) => missing(catalog, tool, target, catalog.taskQueue))
    .find(Boolean);
  if (!declined) return undefined;
  const setup = { ...setUp(request, catalog, searchAttributes), planHash: '' };
  const faults = [{ path: 'steps', message: `${declined}; start that worker, and run the plan under a new id` }];
  return { identity: readIdentity(request.identity).identity, steps: [], terms: [], faults, setup, declined };
}

// Whether a piece of work is this worker's. Only a tool's name and target count, so a new version of it can take over.
import type { Catalog } from '../contract/catalog/catalog.js';
import type { Outcome, Work } from '../contract/protocol/messages.js';
import type { Declinable } from '../contract/protocol/routing.js';
import { cannotPerform } from './hooks/failure.js';

/** Says what is missing, if this worker, on the queue `here`, does not have the tool with that target. */
export function missingTool({ tools }: Catalog, tool: string, target: string, here: string): string | undefined {
  const terms = tools.get(tool)?.terms;
  // Only the workers on a tool's own queue compare its target. This one may have a placeholder for the tool.
  if (terms && (target === '' || terms.target === target || (terms.queue ?? here) !== here)) return undefined;
  const wanted = `no worker on task queue "${here}" has the tool ${tool}${target && ` for ${target}`}`;
  return terms?.target ? `${wanted} (one has it for ${terms.target})` : wanted;
}

/** The answer to work that belongs to another worker or another queue. */
export function sendElsewhere(work: Work, catalog: Catalog, here: string): Declinable<Outcome> | undefined {
  const declined = work.target === undefined ? undefined : missingTool(catalog, work.tool, work.target, here);
  if (declined) return { ...cannotPerform(work, declined, 'no-worker'), declined };
  // A live call first comes to its saga's worker, since the saga does not know the tool's queue yet. A `resources` hook
  // may need the tool's credentials, so the saga is told the queue, and asks again there.
  const entry = catalog.tools.get(work.tool);
  if (!entry || !work.first || work.first === 'rest' || typeof entry.tool.resources !== 'function') return undefined;
  return (entry.terms.queue ?? here) === here ? undefined : { kind: 'scoped', terms: entry.terms };
}

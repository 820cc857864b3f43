import type { Catalog } from '../contract/catalog.js';
import type { Outcome, Work } from '../contract/messages.js';

/**
 * A live call first comes to its saga's worker, since the saga does not know the tool's queue yet. A `resources` hook
 * may need the tool's credentials, so the saga is told the queue, and asks again there.
 */
export function referToQueue({ first, tool }: Work, { tools }: Catalog, here: string): Outcome | undefined {
  const entry = tools.get(tool);
  if (!entry || !first || first === 'rest' || typeof entry.tool.resources !== 'function') return undefined;
  return (entry.terms.queue ?? here) === here ? undefined : { kind: 'scoped', terms: entry.terms };
}

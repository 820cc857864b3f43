// When a read after a 202 proves nothing. The ledger and the locks both go by this.
import type { ToolSettings } from './step.js';

/**
 * Whether the change that a read has found may be someone else's, while the accepted call is still queued. Each of these
 * rules that out: a lookup, a state to wait for (`after`), or a provider that gives its own answer later.
 */
export function mayBeOthersChange(
  { hooks }: Pick<ToolSettings, 'hooks'>,
  { after, deferred, completed }: { after: unknown; deferred: unknown; completed: true | undefined },
): boolean {
  return !hooks.includes('lookup') && after === undefined && !deferred && !completed;
}

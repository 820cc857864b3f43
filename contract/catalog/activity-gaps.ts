// What an `activityTool` leaves open, because the worker that runs its activities knows nothing of takeback.
import type { CatalogEntry } from './catalog.js';

export function activityGaps({ tool, activities }: CatalogEntry, encrypted: boolean): string[] {
  const { run } = activities ?? {};
  if (!run) return [];
  const gaps: string[] = [];
  if (tool.reversibility !== 'read') {
    const late =
      tool.settleWithin === undefined
        ? 'even after its lock has ended or its undo has run. Declare settleWithin: the longest that it can go on after its timeout'
        : 'and takeback trusts that it ends within settleWithin. Have it stop itself at its start-to-close timeout';
    gaps.push(
      `The worker on ${run.taskQueue} checks no deadline. An activity that has timed out may still be running, ${late}.`,
      `That worker checks no approval, scope or kill switch. A call that is already on ${run.taskQueue} can still start, and so can anyone else's.`,
    );
    if (!tool.onError)
      gaps.push(
        'No failure counts as a refusal, not even a non-retryable one. Declare onError for those that do nothing.',
      );
  }
  if (run.plaintext) gaps.push("Its arguments and results are stored unencrypted in Temporal's history.");
  else if (encrypted)
    gaps.push("That worker must have takeback's codec and keys. If it does not, declare plaintext: true.");
  return gaps;
}

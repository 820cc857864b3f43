// Puts on an undo's outcome the files that it saved. They are read from the store, so a lost answer does not lose them.
import type { Outcome } from '../contract/messages.js';
import { savedOf } from '../contract/saved.js';
import { explain } from './failure.js';
import type { Invocation } from './invocation.js';

export async function withSaved<T extends Outcome>(invocation: Invocation, outcome: T): Promise<T> {
  const { work, secrets, log } = invocation;
  // A first attempt knows what it has saved, and need not ask the store.
  const earlier = work.again === true || work.kind === 'verify';
  try {
    const records = await invocation.call(({ blobs }) => blobs.saved(work.otherKey ?? '', { earlier }));
    const paths = records.flatMap(({ files }) => files.map(({ path }) => secrets.text(path)));
    return paths.length > 0 ? { ...outcome, saved: savedOf(paths) } : outcome;
  } catch (error) {
    log.warn({ reason: explain(error) }, 'what the undo saved could not be listed; `takeback restore` finds it');
    return outcome;
  }
}

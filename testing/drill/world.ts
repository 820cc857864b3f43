// Reads the whole world through the user's `observe`, and says how two states differ.
import diff from 'microdiff';
import { explain } from '../../activities/hooks/failure.js';
import { realClock, withTimeout } from '../../activities/timers.js';
import { evidence, storable } from '../../contract/common/storable.js';
import { formatDuration } from '../../contract/common/duration.js';
import { TakebackError } from '../../contract/errors.js';
import type { Json } from '../../contract/common/json.js';
import { formatPath } from '../../contract/plan/faults.js';
import { excerpt } from '../../contract/common/text.js';
import type { Change } from './report.js';

const TIMEOUT = 60_000;

/** A copy, since `observe` may return the very object that a tool goes on to change. */
export async function readWorld(observe: () => unknown): Promise<Json> {
  const world = await withTimeout(realClock, Promise.resolve(observe()), TIMEOUT, () => {
    throw new Error(`no answer within ${formatDuration(TIMEOUT)}`);
  });
  return storable('what it returned', world, Infinity);
}

/** Reads it twice: a world that changes by itself would be blamed on the tools. */
export async function readStableWorld(observe: () => unknown): Promise<Json> {
  const read = (): Promise<Json> =>
    readWorld(observe).catch((cause) => {
      throw new TakebackError('usage', `observe failed: ${explain(cause)}. Nothing was run.`, { cause });
    });
  const [first, second] = [await read(), await read()];
  const faults = changesBetween('observe()', first, second)
    .slice(0, 10)
    .map(({ path, before, after }) => ({ path, message: `${excerpt(before, 80)}, then ${excerpt(after, 80)}` }));
  if (faults.length === 0) return second;
  const message = 'observe gave two answers for the same world. Leave out what changes by itself. Nothing was run.';
  throw new TakebackError('usage', message, { faults });
}

/** Each place that differs, under `root`. There are none if either state could not be read. */
export function changesBetween(root: string, before: Json | undefined, after: Json | undefined): Change[] {
  if (before === undefined || after === undefined) return [];
  return diff({ state: before }, { state: after }, { cyclesFix: false }).map((change) => {
    const place = formatPath(change.path.slice(1));
    return {
      path: root + (place === '' || place.startsWith('[') ? place : `.${place}`),
      ...('oldValue' in change && { before: evidence(change.oldValue as Json) }),
      ...('value' in change && { after: evidence(change.value as Json) }),
    };
  });
}

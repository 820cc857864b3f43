// How a toolkit follows the job of a deferred request. A `lookup` would not do: it also settles lost answers.
import type { Json } from './common/json.js';
import type { OneOf } from './common/one-of.js';
import type { HookContext } from './tool.js';

/**
 * `failed`: the job is over, and its effect is not known.
 * `unclear`: the status cannot be read, so the tool's own reads decide. It holds the result for that case.
 * `item`: the address shows what the call may have made. For a tool with no reads, this is the result of an accepted call.
 */
export type JobNews = OneOf<
  { result: Json } | { refused: string } | { failed: string } | { unclear: Json; item?: Json }
>;

export const READ_JOB: unique symbol = Symbol.for('takeback.read-job');

export interface ReadsJobs {
  /** Gets the handle that the tool deferred with. It throws `Unavailable` while the job runs. */
  [READ_JOB]?: (context: HookContext & { handle: Json }, of: 'call' | 'undo') => Promise<JobNews>;
}

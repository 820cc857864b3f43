// The config's `notify`: who is told when a saga needs a person.
import type { Duration } from '../common/duration.js';
import type { Fault } from '../errors.js';
import type { Notice, NoticeType } from '../protocol/notice.js';
import { faultAt } from '../plan/faults.js';
import { didYouMean } from '../common/suggest.js';
import { excerpt } from '../common/text.js';
import type { Tool } from '../tool.js';

/** Throw to have it called again later. It may be called twice for one notice, with the same `id`. */
export type SendNotice = (notice: Notice, options: { signal: AbortSignal }) => unknown;

export type Channel = ({ webhook: string; secret: string } | { slack: string } | { send: SendNotice }) & {
  /** The default is every type. */
  events?: NoticeType[];
};

type Channels = Channel | SendNotice | (Channel | SendNotice)[];

export interface Notify {
  /** Told of whatever has no owner, or an owner that `owners` leaves out. */
  to: Channels;
  /** By the `owner` of the tool. */
  owners?: Record<string, Channels>;
  /** How long before a gate expires or an undo window closes, but not before half of it is over. The default is 1 hour. */
  warnBefore?: Duration;
  /** The least time between two polls of the sagas. The default is 5 seconds. */
  every?: Duration;
}

/** A mistyped owner would silently get nothing. */
export function notifyFaults(notify: Notify | undefined, tools: ReadonlyMap<string, { tool: Tool }>): Fault[] {
  const owners = new Set([...tools.values()].flatMap(({ tool }) => tool.owner ?? []));
  return Object.keys(notify?.owners ?? {})
    .filter((owner) => !owners.has(owner))
    .map((owner) =>
      faultAt(['notify', 'owners', owner], `no tool has the owner ${excerpt(owner)}${didYouMean(owner, owners)}`),
    );
}

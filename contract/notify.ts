// Who is told when a saga needs a person, and what they are told.
import { type Check, fields, hook, is, isFunction, named, oneOf, wait } from './checks.js';
import { type Duration, parseDuration } from './duration.js';
import type { Fault } from './errors.js';
import { isObject } from './json.js';
import { type Notice, NOTICE_TYPES, type NoticeType } from './notice.js';
import { faultAt } from './plan/faults.js';
import { didYouMean } from './suggest.js';
import { excerpt } from './text.js';
import type { Tool } from './tool.js';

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
  /** The least time between two looks at the sagas. The default is 5 seconds. */
  every?: Duration;
}

/** A check whose fault does not quote the value. */
const unquoted =
  (what: string, test: (text: string) => boolean): Check =>
  (value, path) => {
    if (typeof value === 'string' && test(value.trim())) return [];
    return [faultAt(path, value ? `expected ${what}` : `missing; expected ${what}. Is its variable set?`)];
  };

const url = unquoted('an http or https URL with no user or password', (text) => {
  const parsed = URL.canParse(text) ? new URL(text) : undefined;
  return /^https?:$/.test(parsed?.protocol ?? '') && !parsed?.username && !parsed?.password;
});

const secret = unquoted('at least 24 bytes in base64, as from `openssl rand -base64 32`', (text) =>
  /^(whsec_)?([A-Za-z\d+/]{4}){8,}([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/.test(text),
);

const events: Check = (value, path) =>
  Array.isArray(value)
    ? value.flatMap((type, index) => oneOf(...NOTICE_TYPES)(type, [...path, index]))
    : is('a list such as ["saga.stuck"]', () => false)(value, path);

const KINDS = {
  webhook: fields({ webhook: url, secret, events }, ['webhook', 'secret']),
  slack: fields({ slack: url, events }, ['slack']),
  send: fields({ send: hook, events }, ['send']),
};

const channel: Check = (value, path) => {
  if (isFunction(value)) return [];
  const [kind, second] = Object.entries(KINDS).filter(([name]) => isObject(value) && name in value);
  if (kind && !second) return kind[1](value, path);
  return [faultAt(path, 'expected { webhook, secret }, { slack }, { send } or a function, or a list of those')];
};

const channels: Check = (value, path) =>
  Array.isArray(value) ? Array.from(value).flatMap((each, at) => channel(each, [...path, at])) : channel(value, path);

const every = is('a duration from "100ms" to "1h"', (value) => {
  const millis = parseDuration(value) ?? 0;
  return millis >= 100 && millis <= 3_600_000;
});

/** A URL may be given where an object belongs, and must not be quoted there either. */
const unlessText =
  (example: string, check: Check): Check =>
  (value, path) =>
    typeof value === 'string' ? [faultAt(path, `expected an object such as ${example}`)] : check(value, path);

export const checkNotify: Check = unlessText(
  '{ to: { slack: url } }',
  fields(
    { to: channels, owners: unlessText('{ payments: { slack: url } }', named(channels)), warnBefore: wait, every },
    ['to'],
  ),
);

/** A mistyped owner would silently get nothing. */
export function notifyFaults(notify: Notify | undefined, tools: ReadonlyMap<string, { tool: Tool }>): Fault[] {
  const owners = new Set([...tools.values()].flatMap(({ tool }) => tool.owner ?? []));
  return Object.keys(notify?.owners ?? {})
    .filter((owner) => !owners.has(owner))
    .map((owner) =>
      faultAt(['notify', 'owners', owner], `no tool has the owner ${excerpt(owner)}${didYouMean(owner, owners)}`),
    );
}

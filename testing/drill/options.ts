import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import { type Duration, parseDuration } from '../../contract/common/duration.js';
import type { Completion, CompletionReceipt } from '../../contract/deferred.js';
import { type Fault, TakebackError } from '../../contract/errors.js';
import { readIdentity } from '../../contract/protocol/identity.js';
import { isObject } from '../../contract/common/json.js';
import type { Identity } from '../../contract/ledger/ledger.js';
import { didYouMean } from '../../contract/common/suggest.js';
import { excerpt } from '../../contract/common/text.js';
import type { StandIns } from '../memory/stand-ins.js';
import type { Scenario } from './report.js';

export interface DrillOptions {
  /** Reads the whole world as JSON. Leave out what an undo is not meant to restore, such as logs and clocks. */
  observe?: () => unknown;
  /** The `agent`, `user` and `context` that the hooks are given. */
  identity?: Identity;
  /**
   * The most that the drill waits for a request to land and show, in place of `settleWithin`. The default is 5 seconds,
   * or a minute for a deferred answer and for a tool with no `settleWithin`.
   */
  lag?: Duration;
  /** Starts your webhook handler, which gives its completions to this `takeback`. It may return a function that stops it. */
  webhooks?: (takeback: { complete(token: string, completion: Completion): Promise<CompletionReceipt> }) => unknown;
  /** The tools that can stop halfway through a list, besides those that are `resumable`. */
  batches?: string[];
  /** Plain functions in place of the activities of each `activityTool`. */
  activities?: StandIns;
  /** Runs those activities on their real workers, through this client. A takeback worker must serve the config's `taskQueue`. */
  temporal?: Client;
  /** Stops the drill once the scenario in hand has been unwound. */
  signal?: AbortSignal;
  /** Called as each scenario starts. */
  onScenario?: (scenario: Scenario) => void;
  /** Gets each attempt, and what the hooks log. The default is silent. */
  logger?: Logger;
}

export type Settings = Omit<DrillOptions, 'lag'> & { lag: number; longLag: number };

const LAG = 5000;
/** About as long as the engine keeps looking for a call whose tool has no `settleWithin`. */
const LONG_LAG = 60_000;
const isFunction = (value: unknown): boolean => typeof value === 'function';

const CHECKS: Record<keyof DrillOptions, [expected: string, test: (value: unknown) => boolean]> = {
  observe: ['a function', isFunction],
  identity: ['an object', isObject],
  lag: ['milliseconds, or a duration such as "30s"', (value) => parseDuration(value) !== undefined],
  webhooks: ['a function', isFunction],
  batches: ["a list of tools' names", (value) => Array.isArray(value)],
  activities: ['an object of functions', (value) => isObject(value) && Object.values(value).every(isFunction)],
  temporal: ['a Temporal client', (value) => isObject(value) && isObject(value.workflow)],
  signal: ['an AbortSignal', (value) => value instanceof AbortSignal],
  onScenario: ['a function', isFunction],
  logger: ['a pino logger', (value) => isObject(value) && isFunction(value.child)],
};

/** A mistyped `observe` would leave the drill blind, so an unknown option is refused. */
export function readOptions(options: DrillOptions, tools: string[]): Settings {
  const faults: Fault[] = isObject(options) ? [] : [{ path: 'options', message: 'expected an object' }];
  for (const [path, value] of Object.entries(isObject(options) ? options : {})) {
    if (value === undefined) continue;
    const [expected, test] = Object.hasOwn(CHECKS, path) ? CHECKS[path as keyof DrillOptions] : [];
    if (!test) faults.push({ path, message: `unknown option${didYouMean(path, Object.keys(CHECKS))}` });
    else if (!test(value)) faults.push({ path, message: `expected ${expected}, got ${excerpt(value, 60)}` });
    else if (path === 'batches') {
      for (const name of (value as unknown[]).filter((each) => !tools.includes(each as string)))
        faults.push({ path, message: `there is no tool ${excerpt(name, 60)}${didYouMean(String(name), tools)}` });
    } else if (path === 'identity') {
      for (const fault of readIdentity(value).faults)
        faults.push({ ...fault, path: fault.path.replace('options', 'identity') });
    }
  }
  if (faults.length > 0)
    throw new TakebackError('usage', 'The options of the drill are not usable. Nothing was run.', { faults });
  const lag = parseDuration(options.lag);
  return { ...options, lag: lag ?? LAG, longLag: lag ?? LONG_LAG };
}

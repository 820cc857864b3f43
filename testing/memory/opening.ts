// How a run gets its ledger: a first run checks its plan, and a later one loads the ledger of the run before.
import type { Caller } from '../../contract/protocol/caller.js';
import { applyChanges, type Page } from '../../contract/protocol/journal.js';
import type { CheckedPlan, Loaded, LoadRequest, ResumeRequest } from '../../contract/protocol/messages.js';
import { ACTIVITIES, WORKFLOWS } from '../../contract/protocol/names.js';
import type { Declinable } from '../../contract/protocol/routing.js';
import { type ActivityCall, checkRequest, HEARTBEAT_TIMEOUT, type SagaEvent } from '../../workflows/machine/index.js';
import type { Run } from './run.js';

/** The id of the activity that opens the run. The transition's own ids are never negative. */
export const OPENING = -1;

export type Opening =
  | { start: ActivityCall; pages?: Page[] }
  | { opened: SagaEvent }
  /** A follow-up has taken the saga over. */
  | { continuedIn: string };

/** What comes next, after `result` of the last activity if there was one. `pages` have been loaded so far. */
export function open(run: Run, result: unknown, pages: Page[], now: number): Opening {
  if (run.type === WORKFLOWS.resume) return load(run, result as Loaded | undefined, pages);
  const [first, second, caller] = run.args;
  const request = checkRequest(
    run,
    run.type === WORKFLOWS.plan
      ? { plan: first, identity: second, caller: caller as Caller | undefined }
      : { plan: null, identity: first, limits: second ?? {} },
  );
  const checked = result as Declinable<CheckedPlan> | undefined;
  if (!checked) return { start: callOf(ACTIVITIES.check, request) };
  const offerUntil = checked.declined ? run.startedAt + checked.setup.queueTimeout : 0;
  if (now < offerUntil) return { start: remoteCallOf(run, ACTIVITIES.check, request, offerUntil) };
  return { opened: { type: 'checked', checked } };
}

function load(run: Run, loaded: Loaded | undefined, earlier: Page[]): Opening {
  const { from, command, news } = run.args[0] as ResumeRequest;
  if (loaded && 'continuedIn' in loaded) return loaded;
  const pages = loaded ? [...earlier, loaded.page] : [];
  if (!loaded || loaded.page.more) {
    const request: LoadRequest = { from: loaded?.from ?? from, page: pages.length };
    return { start: remoteCallOf(run, ACTIVITIES.load, request), pages };
  }
  const changes = pages.flatMap((page) => page.changes);
  return { opened: { type: 'loaded', ledger: applyChanges(undefined, changes), command, news } };
}

function callOf(name: string, input: unknown): ActivityCall {
  return { name, args: [input], summary: '', startToCloseTimeout: 300_000, maximumAttempts: Infinity };
}

function remoteCallOf({ taskQueue }: Run, name: string, input: unknown, offerUntil = 0): ActivityCall {
  const remote = { taskQueue, scheduleToStartTimeout: Infinity, heartbeatTimeout: HEARTBEAT_TIMEOUT, offerUntil };
  return { ...callOf(name, input), remote };
}

// Chooses the saga for a plan that has no id, so that running it again after an interruption repeats nothing.
//
// Each start leaves a marker: a workflow that never runs, whose id is the plan's fingerprint and whose memo names the
// saga. It is read by id, so it does not lag as visibility does, and Temporal lets only one client at a time create it.
import { createHmac, randomBytes } from 'node:crypto';
import type { Caller } from '../contract/protocol/caller.js';
import { canonical } from '../contract/common/json.js';
import type { Identity } from '../contract/ledger/ledger.js';
import { MEMO_KEY } from '../contract/protocol/names.js';
import type { Execution, StartOptions } from './backend.js';
import type { Link } from './link.js';
import { ledgerAt } from './read.js';

/** The marker's workflow type, and its task queue, which nothing polls. */
const MARKER = 'takebackPlanMarker';
/** A marker is open while its saga is being started. After that, it can be read for the namespace's retention. */
const MARKER_OPEN_FOR = 2 * 60_000;
/** See `isUnfinished`. */
const JUST_ENDED_MS = 10 * 60_000;
const STARTED_AGAIN = 'The plan was started again';
const REMEMBERED_PLANS = 10_000;

/** Only a new saga has `runId`. */
export interface Started {
  id: string;
  runId?: string;
}

interface Request {
  /** The hash of the plan. */
  hash: string;
  identity: Identity;
  /** The same plan for another folder or database is another plan. */
  caller?: Caller;
  /** Starts the plan under this id, or attaches if another client has just done so. */
  start: (id: string) => Promise<Started>;
}

interface Choice {
  id: string;
  unfinished: boolean;
}

export const newSagaId = (): string => `saga-${randomBytes(6).toString('hex')}`;

interface Starts {
  first: Promise<unknown>;
  /** Set while a later start is replacing the marker. */
  marking?: Promise<unknown>;
}

/** For each client: its starts of each plan, by fingerprint. */
const startsOf = new WeakMap<Link, Map<string, Starts>>();

/**
 * Attaches to an identical plan that is unfinished, or starts a new saga. Only a client's first start of a plan can
 * attach: a program that starts the same plan twice means to run it twice.
 */
export async function startOrAttach(link: Link, request: Request): Promise<Started> {
  const fingerprint = fingerprintOf(link, request);
  const known = startsOf.get(link) ?? new Map<string, Starts>();
  startsOf.set(link, known);
  const starts = known.get(fingerprint);
  if (starts) {
    await starts.first;
    if (!known.has(fingerprint)) return startOrAttach(link, request);
    return request.start(await markNewSaga(link, fingerprint, starts));
  }

  const first = choose(link, fingerprint).then(({ id, unfinished }) => (unfinished ? { id } : request.start(id)));
  // A start that failed may still have reached the server, so its retry must be able to attach.
  const settled = first.catch(() => known.delete(fingerprint));
  known.set(fingerprint, { first: settled });
  const [oldest = ''] = known.keys();
  if (known.size > REMEMBERED_PLANS) known.delete(oldest);
  return first;
}

/** For a server, whose one client acts for many callers. `sagaIdOf` gives the saga for the id that a caller knows. */
export function idForCaller(
  link: Link,
  plan: Omit<Request, 'start'>,
  sagaIdOf: (id: string) => string,
): Promise<Choice> {
  return choose(link, `api-${fingerprintOf(link, plan)}`, sagaIdOf);
}

/** A workflow id is never encrypted, so with a key the fingerprint is keyed: nobody can guess a plan's secret from it. */
function fingerprintOf(link: Link, { hash, identity, caller }: Omit<Request, 'start'>): string {
  const { traceparent: _differsEachRun, ...context } = identity.context ?? {};
  const targets = Object.fromEntries(caller?.targets.filter(([, target]) => target) ?? []);
  return createHmac('sha256', link.keys()?.[0].secret ?? '')
    .update(canonical([MARKER, hash, link.taskQueue, identity.agent ?? null, identity.user ?? null, context, targets]))
    .digest('hex')
    .slice(0, 32);
}

async function choose(link: Link, fingerprint: string, sagaIdOf = (id: string) => id): Promise<Choice> {
  const fresh = newSagaId();
  // Most plans are new, and this one request both shows that and marks the plan.
  if (await mark(link, fingerprint, fresh, 'REJECT_DUPLICATE')) return { id: fresh, unfinished: false };
  for (;;) {
    const marker = await link.backend.describe(markerId(fingerprint));
    if (marker) {
      const { id } = marker.memo as { id: string };
      const saga = await link.backend.describe(sagaIdOf(id));
      // Another client is starting it, or died before it could. With the same id, only one saga can start.
      if (!saga && marker.status === 'running') return { id, unfinished: false };
      if (saga && (await isUnfinished(link, saga))) return { id, unfinished: true };
    }
    if (marker?.status === 'running') await link.backend.terminate(marker, STARTED_AGAIN);
    if (await mark(link, fingerprint, fresh)) return { id: fresh, unfinished: false };
  }
}

/** If another start of the plan takes the marker at the same moment, the marker names that saga instead. */
async function markNewSaga(link: Link, fingerprint: string, starts: Starts): Promise<string> {
  const id = newSagaId();
  await (starts.marking ??= link.backend
    .terminate({ workflowId: markerId(fingerprint) }, STARTED_AGAIN)
    .then(() => mark(link, fingerprint, id))
    .finally(() => (starts.marking = undefined)));
  return id;
}

const markerId = (fingerprint: string): string => `takeback-plan/${fingerprint}`;

/** Creates the marker. Returns false if another is in the way: an open one, or with `REJECT_DUPLICATE` any. */
async function mark(
  { backend }: Link,
  fingerprint: string,
  id: string,
  workflowIdReusePolicy?: StartOptions['workflowIdReusePolicy'],
): Promise<boolean> {
  const runId = await backend.start(MARKER, {
    workflowId: markerId(fingerprint),
    workflowIdReusePolicy,
    taskQueue: MARKER,
    workflowExecutionTimeout: MARKER_OPEN_FOR,
    memo: { [MEMO_KEY]: { id } },
    staticSummary: 'Names the saga of a plan that has no id. It needs no worker, and is meant to time out.',
  });
  return runId !== undefined;
}

/**
 * A saga that was unfinished when this process began still counts for a few minutes after it ends. The process's own
 * worker may have finished it before the program reached its `start`.
 */
async function isUnfinished(link: Link, saga: Execution): Promise<boolean> {
  const began = performance.timeOrigin;
  const counts = (ended: number | undefined): boolean =>
    ended === undefined || (saga.startedAt < began && ended > Math.max(began, link.backend.now() - JUST_ENDED_MS));
  if (!counts(saga.closedAt)) return false;
  // The ledger can end before its workflow closes.
  const { endedAt } = await ledgerAt(link, saga);
  return counts(endedAt === undefined ? saga.closedAt : Date.parse(endedAt));
}

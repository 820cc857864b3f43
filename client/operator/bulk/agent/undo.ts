// Takes back all that an agent did in a window. It keeps no state of its own: each saga's ledger says what is still
// owed, so asking again carries on, and undoes nothing twice.
import pLimit from 'p-limit';
import { messageOf, TakebackError } from '../../../../contract/errors.js';
import { hasEnded, type Ledger } from '../../../../contract/ledger/ledger.js';
import { LIMITS } from '../../../../contract/limits.js';
import type { Decisions } from '../../decisions.js';
import { hasCode, type Link } from '../../../link.js';
import { ledgerNow } from '../../../read.js';
import { isIdle, isOpen } from '../../../saga-state.js';
import { readMillis } from '../../../watch.js';
import { notify } from '../each.js';
import { failFastWithoutWorker } from '../no-worker.js';
import { untilIdle } from '../wait.js';
import { changesBetween } from './changes.js';
import {
  callsToDrop,
  deferredObstacle,
  droppable,
  type Effect,
  effectsOf,
  isOwed,
  keyOf,
  mustStop,
  newestFirst,
  outsideWindowCheck,
  waitingObstacle,
  putBackObstacle,
} from './effects.js';
import { heldBehind, Order } from './order.js';
import { report, stillWaits } from './report.js';
import { findAgentSagas } from './find.js';
import { type Part, partOfAgent } from './part.js';
import { afterStops, branchesToStop } from './tree.js';
import type { AgentUndoOptions, AgentUndoReport } from './types.js';
import { covers, resolveWindow, reasonFor, type Window } from './window.js';

const STOPPED_AT_ONCE = 8;

interface Job {
  link: Link;
  window: Window;
  /** The agent's part of the saga, as it is now. */
  read: (id: string) => Promise<Part>;
  /** Asks a saga to undo the agent's steps back to this one. */
  ask: (saga: Part, to: string | undefined) => Promise<Part>;
  /** Stops a plan inside a conversation, and leaves what it has done so far for its turn. */
  stopBranch: (saga: Part, branch: string) => Promise<unknown>;
  wait: (saga: Part) => Promise<Part>;
  /** Why each saga that refused a request, or did not answer, did so. */
  failures: Map<string, string>;
}

export async function undoAgent(link: Link, one: Decisions, options: AgentUndoOptions): Promise<AgentUndoReport> {
  const { by, signal, onProgress } = options;
  const window = resolveWindow(options, link.backend.now());
  const within = readMillis('wait', options.wait ?? '5m');
  const reason = reasonFor(window, options.reason);
  if (reason.length > LIMITS.textLength) {
    const most = LIMITS.textLength - reason.length + (options.reason?.length ?? 0);
    throw new TakebackError('usage', `reason: expected at most ${most} characters. Nothing was undone.`);
  }
  const request = { by, reason, since: window.since, until: window.until };
  const failFast = failFastWithoutWorker(link);
  const { agent } = window;
  const own = (whole: Ledger): Part => partOfAgent(whole, agent) ?? { ...whole, whole, steps: [], gates: [] };
  const read = async (id: string): Promise<Part> => own(await ledgerNow(link, id));
  const job: Job = {
    link,
    window,
    read,
    ask: ({ id, whole }, to) => failFast(id, () => one.undo(id, { ...request, to, ...(whole && { agent }) })).then(own),
    stopBranch: ({ id }, branch) => failFast(id, () => one.undo(branch, { ...request, agent })),
    async wait(saga) {
      const idle = await untilIdle(link, saga, within, signal);
      return saga.whole ? read(saga.id) : idle;
    },
    failures: new Map(),
  };
  /** One saga's failure stops no other. */
  const attempt = (saga: Ledger, work: () => Promise<Ledger>): Promise<Ledger> =>
    signal?.aborted
      ? Promise.resolve(saga)
      : work().catch((error: unknown) => {
          if (hasCode(error, 'no-server')) throw error;
          job.failures.set(saga.id, messageOf(error));
          return saga;
        });

  const { ledgers: first } = await findAgentSagas(link, window);
  // Every plan is stopped, and every call under way has landed, before the order is fixed.
  const limit = pLimit(STOPPED_AT_ONCE);
  const stopping = await limit.map(first, (saga) => attempt(saga, () => stop(job, saga)));
  const idle = await limit.map(stopping, (saga) =>
    attempt(saga, async () => (concerns(saga, window) ? job.wait(saga) : saga)),
  );

  const order = new Order(idle, window, link.backend.now());
  let undone = 0;
  const progress = (id?: string): void => notify(onProgress, { undone, left: order.left.size, total: order.total, id });
  for (let turn; !signal?.aborted && (turn = order.next()).length > 0;) {
    const { saga } = turn[0] as Effect;
    const asked = turn;
    progress(saga.id);
    if (signal?.aborted) break;
    const after = job.failures.has(saga.id) ? saga : await attempt(saga, () => unwind(job, saga.id, asked));
    undone += countUndone(job, order, turn, after);
  }
  progress();
  await limit.map(idle, (saga) => attempt(saga, () => dropCalls(job, saga)));

  const last = await findAgentSagas(link, window, first);
  const otherwise = signal?.aborted ? 'the undo was interrupted first' : 'the agent did it while this undo ran';
  const changes = changesBetween(first, last.ledgers, window);
  const gaps = [...last.gaps, ...changes.gaps, ...last.ledgers.flatMap((saga) => unfinishedGaps(job, saga))];
  return report(link, { ...last, ...changes, gaps, window, dryRun: false, left: order.left, otherwise });
}

/** Whether what the saga is doing now can change an effect in the window. */
function concerns(saga: Ledger, window: Window): boolean {
  return effectsOf(saga).some(({ at }) => covers(window, at)) || (saga.stop !== undefined && !hasEnded(saga.status));
}

/** An undo back to a plan's last step stops it, and leaves what it has done so far for its turn. */
async function stop({ ask, stopBranch, read, wait, window }: Job, saga: Part): Promise<Part> {
  if (mustStop(saga, window)) return ask(saga, saga.steps.at(-1)?.id);
  const branches = branchesToStop(saga, window);
  for (const { id } of branches) await stopBranch(saga, id);
  return branches.length > 0 ? wait(await read(saga.id)) : saga;
}

async function unwind({ link, window, read, ask, wait }: Job, id: string, turn: Effect[]): Promise<Ledger> {
  const saga = await read(id);
  const owed = effectsOf(saga).filter((effect) => isOwed(effect, link.backend.now()));
  const wanted = new Set(turn.map(keyOf));
  // An open live saga goes by when each call took effect, and any other by the order of its steps.
  const due = owed.filter((effect) => wanted.has(keyOf(effect)));
  const furthest = isOpen(saga) ? due.sort(newestFirst).at(-1) : due[0];
  if (!furthest) return saga;
  const obstacle = outsideWindowCheck(saga, owed, window)(furthest);
  if (obstacle) throw new Error(obstacle.reason);
  return wait(await ask(saga, furthest.step.id));
}

/** Counts the effects of a turn that are undone, and tells the order why each other one is not. */
function countUndone({ failures }: Job, order: Order, turn: Effect[], after: Ledger): number {
  const effects = new Map(effectsOf(after).map((effect) => [keyOf(effect), effect]));
  const failure = failures.get(after.id);
  const still = turn.flatMap((each) => effects.get(keyOf(each)) ?? []).filter(({ step }) => step.state !== 'undone');
  const blocker = [...effects.values()].findLast((effect) => waitingObstacle(effect) ?? deferredObstacle(effect));
  for (const effect of still) {
    const unfinished = failure ?? (isIdle(after) ? 'its saga passed over it' : 'its saga is still at work');
    const behind = failure === undefined && blocker ? heldBehind(blocker) : undefined;
    order.leave(
      effect,
      waitingObstacle(effect) ??
        deferredObstacle(effect) ??
        putBackObstacle(effect) ??
        behind ?? { why: 'unfinished', reason: unfinished },
    );
  }
  return turn.length - still.length;
}

async function dropCalls({ link, window, read, ask, wait }: Job, known: Ledger): Promise<Ledger> {
  if (callsToDrop(known, window).length === 0) return known;
  const saga = await read(known.id);
  const [call] = droppable(saga, window, (effect) => isOwed(effect, link.backend.now()));
  return call ? wait(await ask(saga, call)) : saga;
}

function unfinishedGaps({ window, failures }: Job, saga: Ledger): string[] {
  const why = failures.has(saga.id) ? ` ${failures.get(saga.id)}` : '';
  const plans = mustStop(saga, window) ? [saga] : branchesToStop(saga, window);
  return [
    ...plans.map(({ id }) => `Plan ${id} has not been stopped, and can go on.${why}`),
    ...callsToDrop(afterStops(saga, window), window).map((step) => stillWaits(saga, step) + why),
  ];
}

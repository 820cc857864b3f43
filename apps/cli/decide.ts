import type { Operator } from '../../client/operator/index.js';
import { allStuck, isIdle, isOpen, waitsForProvider } from '../../client/saga-state.js';
import type { Takeback } from '../../client/takeback.js';
import { TakebackError } from '../../contract/errors.js';
import type { Ledger, Stuck } from '../../contract/ledger/ledger.js';
import type { UndoReply } from '../../contract/ledger/live.js';
import { oneLine } from '../../contract/common/text.js';
import { EXIT } from './exit.js';
import { Follower } from './follow.js';
import { catchInterrupts, reportAborted, interrupted } from './interrupt.js';
import { operatorFor } from './operator.js';
import { canAsk, print } from './output.js';
import { osUserName, Unanswered } from './prompt.js';
import { hasExpired } from './render/gate.js';
import { withWorker, type Options } from './session.js';

export interface DecisionOptions extends Options {
  by?: string;
  credential?: string;
  reason?: string;
  /** The stuck step that a repair is for. */
  step?: string;
}

/** The name of who decides. The default is the operating system's user. */
export function decider({ by = osUserName() }: DecisionOptions): string {
  if (by === undefined) throw new TakebackError('usage', 'Say who you are with --by NAME.');
  return by;
}

/** Without a terminal, nothing can be asked: refuses unless each flag, such as `--by NAME`, has its value. */
export function requireFlags(flags: Record<string, string | undefined>, hint = ''): void {
  const missing = Object.keys(flags).filter((flag) => flags[flag] === undefined);
  if (missing.length === 0 || canAsk()) return;
  throw new TakebackError('usage', `With no terminal to ask on, give ${missing.join(' and ')}. ${hint}`.trim());
}

/** Whether the saga is stuck on what a decision concerned. In a live saga, a repair concerns no other stuck step. */
function leftStuck(before: Ledger, after: Ledger): boolean {
  if (!isOpen(after)) return after.status === 'stuck';
  const mark = ({ step, since }: Stuck): string => `${step} ${since}`;
  const known = new Set(allStuck(before).map(mark));
  const held = new Set(undoReplies(before, after).flatMap(({ kept }) => kept.map(({ step }) => step)));
  return allStuck(after).some((stuck) => !known.has(mark(stuck)) || held.has(stuck.step ?? ''));
}

/** What an open live saga has answered to undos in the meantime. */
function undoReplies(before: Ledger, after: Ledger): UndoReply[] {
  const known = new Map(before.live?.undos.map(({ digest, reply }) => [digest, reply?.message]));
  const undos = isOpen(after) ? (after.live?.undos ?? []) : [];
  return undos.flatMap(({ digest, reply }) => (reply && reply.message !== known.get(digest) ? [reply] : []));
}

/**
 * Makes one decision, and follows the saga until it ends or waits again. Returns the exit code; with `failIfStuck`, a saga that is
 * stuck afterwards does not count as success.
 */
export function decide(
  options: DecisionOptions,
  id: string,
  decision: (ops: Operator, ledger: Ledger, takeback: Takeback) => Promise<Ledger>,
  { failIfStuck = false } = {},
): Promise<number> {
  return withWorker(
    options,
    async (session) => {
      catchInterrupts();
      const saga = session.takeback.get(id);
      const before = await saga.ledger();
      const follower = new Follower(session, saga, before);
      try {
        if (interrupted.aborted) throw new Unanswered();
        const after = await decision(operatorFor(session.takeback, options), before, session.takeback);
        if (after.revision === before.revision) print('There was nothing left to do.');
      } catch (error) {
        if (error instanceof Unanswered) return reportAborted('Nothing was decided.');
        // This command's worker may be the first to see that a gate has expired, and must not leave the unwind halfway.
        const refused = error instanceof TakebackError && error.code === 'refused';
        if (refused && session.target.source === 'embedded' && before.gates.some(hasExpired)) await follower.follow();
        throw error;
      }
      if (canAsk() && before.gates.length === 1 && !before.stuck) follower.newFindings(before);
      const ledger = await follower.follow();
      for (const { message } of undoReplies(before, ledger)) print('', oneLine(message));
      follower.conclude(ledger);
      if (!isIdle(ledger) && (interrupted.aborted || !waitsForProvider(ledger))) return EXIT.interrupted;
      return failIfStuck && leftStuck(before, ledger) ? EXIT.waiting : EXIT.ok;
    },
    { lateWorker: true },
  );
}

import { operator, type Operator } from '../client/operator.js';
import type { Takeback } from '../client/takeback.js';
import { TakebackError } from '../contract/errors.js';
import { isAtWork, type Gate, type Ledger } from '../contract/ledger.js';
import { EXIT } from './exit.js';
import { Follower } from './follow.js';
import { catchInterrupts, gaveUp, interrupted } from './interrupt.js';
import { canAsk, print } from './output.js';
import { dropTypeAhead, osUserName, Unanswered } from './prompt.js';
import { hasExpired, renderGate } from './render/gate.js';
import { working, type Options } from './session.js';
import { chooseAtGate } from './whole.js';

export interface DecisionOptions extends Options {
  by?: string;
  reason?: string;
}

/** Who decides, where the user at the shell may be assumed. */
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

/** Shows a person at a terminal the gate that they are deciding, and returns it. Without `code`, they confirm. */
export async function showGate(
  takeback: Takeback,
  ledger: Ledger,
  code: string | undefined,
  verb: string,
): Promise<Gate | undefined> {
  if (!canAsk()) return undefined;
  const gate = ledger.gates.find((open) => code === undefined || open.code.toLowerCase() === code.toLowerCase());
  if (!gate) {
    if (code !== undefined) return undefined;
    throw new TakebackError('refused', `${ledger.id} has no open gate: it is ${ledger.status}.`);
  }
  await dropTypeAhead();
  print(renderGate(gate), '');
  if (code === undefined && !hasExpired(gate)) {
    if ((await chooseAtGate(takeback, gate, `${verb} it? [y]es, [n]o:`, ['yes', 'no'])) === 'no')
      throw new Unanswered();
  }
  return gate;
}

/**
 * Makes one decision, and carries the saga to its next stop. Returns the exit code; with `mustClear`, a saga that is
 * stuck afterwards does not count as success.
 */
export function decide(
  options: Options,
  id: string,
  decision: (powers: Operator, ledger: Ledger, takeback: Takeback) => Promise<Ledger>,
  { mustClear = false } = {},
): Promise<number> {
  return working(options, async (session) => {
    catchInterrupts();
    const saga = session.takeback.get(id);
    const before = await saga.ledger();
    const follower = new Follower(session, saga, before);
    try {
      if (interrupted.aborted) throw new Unanswered();
      const after = await decision(operator(session.takeback), before, session.takeback);
      if (after.revision === before.revision) print('There was nothing left to do.');
    } catch (error) {
      if (error instanceof Unanswered) return gaveUp('Nothing was decided.');
      // This command's worker may be the first to see that a gate has expired, and must not leave the unwind halfway.
      const refused = error instanceof TakebackError && error.code === 'refused';
      if (refused && session.target.source === 'embedded' && before.gates.some(hasExpired)) await follower.follow();
      throw error;
    }
    if (canAsk() && before.gates.length > 0) follower.unshown(before);
    const ledger = await follower.follow();
    follower.conclude(ledger);
    if (isAtWork(ledger.status)) return EXIT.interrupted;
    return mustClear && ledger.status === 'stuck' ? EXIT.waiting : EXIT.ok;
  });
}

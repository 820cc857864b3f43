// Picks the gate or the stuck step that a command applies to. A live saga can have several of each.
import { allStuck } from '../../client/saga-state.js';
import type { Takeback } from '../../client/takeback.js';
import { TakebackError } from '../../contract/errors.js';
import type { Gate, Ledger, Stuck } from '../../contract/ledger/ledger.js';
import { oneLine } from '../../contract/common/text.js';
import { canAsk, print } from './output.js';
import { choose, dropTypeAhead, Unanswered } from './prompt.js';
import { hasExpired, renderGate } from './render/gate.js';
import { brief, indent, table } from './render/style.js';
import { chooseAtGate } from './full-values.js';

async function askWhich<T>(question: string, items: T[], row: (item: T) => string[]): Promise<T> {
  const numbers = items.map((_, index) => String(index + 1));
  await dropTypeAhead();
  print(indent(table(items.map((item, index) => [`${index + 1}.`, ...row(item).map((cell) => brief(cell))]))));
  return items[numbers.indexOf(await choose(`${question} [1-${items.length}]:`, numbers))] as T;
}

async function pickGate({ id, gates, status }: Ledger): Promise<Gate> {
  const [first, ...others] = gates.filter(({ kind }) => kind !== 'confirm');
  if (!first) {
    const why = gates.length > 0 ? 'only the end user can answer, through the host application' : `it is ${status}`;
    throw new TakebackError('refused', `${id} has no open gate for an operator: ${why}.`);
  }
  if (others.length === 0) return first;
  return askWhich('Which gate?', [first, ...others], ({ code, step, summary }) => [code, step, summary]);
}

/** Shows a person at a terminal the gate that they are deciding, and returns it. Without `code`, they confirm. */
export async function showGate(
  takeback: Takeback,
  ledger: Ledger,
  code: string | undefined,
  verb: string,
): Promise<Gate | undefined> {
  const named = ledger.gates.find((open) => open.code.toLowerCase() === code?.toLowerCase());
  if (named?.kind === 'confirm') {
    throw new TakebackError('refused', `Gate ${named.code} is the end user's: the host application must answer it.`);
  }
  if (!canAsk()) return undefined;
  const gate = code === undefined ? await pickGate(ledger) : named;
  if (!gate) return undefined;
  await dropTypeAhead();
  print(renderGate(gate, ledger), '');
  if (code === undefined && !hasExpired(gate)) {
    if ((await chooseAtGate(takeback, gate, `${verb} it? [y]es, [n]o:`, ['yes', 'no'])) === 'no')
      throw new Unanswered();
  }
  return gate;
}

/** The stuck step that a repair is for. Among several, it is never guessed. */
export async function pickStuck(ledger: Ledger, step: string | undefined): Promise<Stuck | undefined> {
  const all = allStuck(ledger);
  if (step !== undefined) return all.find((stuck) => stuck.step === step);
  if (all.length < 2) return all[0];
  if (canAsk()) return askWhich('Which step?', all, (stuck) => [stuck.step ?? '', stuck.tool ?? '', stuck.cause]);
  const steps = oneLine(all.map((stuck) => stuck.step).join(', '));
  throw new TakebackError('usage', `${ledger.id} is stuck on ${steps}. Say which with --step STEP.`);
}

// What a person at the terminal is asked when a saga stops for them.
import type { Operator } from '../../client/operator/index.js';
import type { Takeback } from '../../client/takeback.js';
import type { Gate, Ledger, Repair, Stuck } from '../../contract/ledger/ledger.js';
import { oneLine } from '../../contract/common/text.js';
import { jsonArgument } from './input.js';
import { print } from './output.js';
import { ask, askText, choose, osUserName } from './prompt.js';
import { bold, indent } from './render/style.js';
import { chooseAtGate } from './full-values.js';

/** Asks who decides. After a first approval, the person at the keyboard is not assumed to be the second. */
export function askName(gate?: Gate, signal?: AbortSignal): Promise<string> {
  const second = gate !== undefined && gate.approvals.length > 0;
  return askText(second ? "Second approver's name:" : 'Your name:', {
    fallback: second ? undefined : osUserName(),
    signal,
  });
}

/** Asks for one decision on a gate that has been shown. False if the person leaves it waiting. */
export async function askAtGate(
  takeback: Takeback,
  ops: Operator,
  id: string,
  gate: Gate,
  signal: AbortSignal,
): Promise<boolean> {
  const count = gate.needs > 1 ? ` (approval ${gate.approvals.length + 1} of ${gate.needs})` : '';
  const question = `Approve?${count} [y]es, [n]o, [l]ater:`;
  const answer = await chooseAtGate(takeback, gate, question, ['yes', 'no', 'later'], signal);
  if (answer === 'later') return false;
  const by = ops.name ?? (await askName(answer === 'yes' ? gate : undefined, signal));
  if (answer === 'yes') await ops.approve(id, { gate: gate.code, by });
  else await ops.reject(id, { gate: gate.code, by, reason: await askText('Why not?', { signal }) });
  return true;
}

/** Stands in for the host application, and asks the end user. False if they leave it waiting. */
export async function askToConfirm(
  takeback: Takeback,
  { id, user }: Ledger,
  gate: Gate,
  signal: AbortSignal,
): Promise<boolean> {
  const answer = await chooseAtGate(takeback, gate, 'Go ahead? [y]es, [n]o, [l]ater:', ['yes', 'no', 'later'], signal);
  if (answer === 'later') return false;
  await takeback.get(id)[answer === 'yes' ? 'confirm' : 'decline'](gate.code, { by: user ?? osUserName() });
  return true;
}

async function askRepair(repairs: Repair[], signal: AbortSignal): Promise<Repair | undefined> {
  const ways = repairs.map(
    ({ action, as, meaning }, index) => `${index + 1}. ${bold(as ?? action)}: ${oneLine(meaning)}`,
  );
  print(indent(ways));
  const numbers = repairs.map((_, index) => String(index + 1));
  const answer = await choose(`What is true? [${numbers.join(', ')}] or [l]ater:`, [...numbers, 'later'], { signal });
  return repairs[numbers.indexOf(answer)];
}

/** Asks what became of a call that has been shown as unknown. False if the person leaves it stuck. */
export async function askWhenStuck(ops: Operator, { id }: Ledger, stuck: Stuck, signal: AbortSignal): Promise<boolean> {
  const repair = await askRepair(stuck.repairs, signal);
  if (!repair) return false;
  const typed = repair.takesResult
    ? await ask(repair.as === 'partly' ? 'All that it did, as JSON:' : 'Its result as JSON, or nothing:', { signal })
    : '';
  const result = typed ? jsonArgument('The result', typed) : undefined;
  const by = ops.name ?? (await askName(undefined, signal));
  if (repair.as) {
    const reason = await askText('How do you know?', { signal });
    await ops.resolve(id, { as: repair.as, step: stuck.step, result, by, reason });
  } else if (repair.action === 'retry') await ops.retry(id, { by, step: stuck.step });
  else await ops.undo(id, { by, force: repair.force, step: stuck.step });
  return true;
}

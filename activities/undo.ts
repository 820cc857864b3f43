// A step's undo: compare, write, and read back.
import { inspect } from 'node:util';
import { formatFault } from '../contract/errors.js';
import { isObject } from '../contract/json.js';
import type { CheckReport, Outcome } from '../contract/messages.js';
import { clip } from '../contract/text.js';
import type { HookContext, UndoContext } from '../contract/tool.js';
import { explain, failedCheck, notSent } from './failure.js';
import type { Invocation, Snapshot } from './invocation.js';
import { evidence } from './values.js';

export async function runUndo(invocation: Invocation): Promise<Outcome> {
  const { undo } = invocation.tool;
  if (!undo) return notSent('unfit', "this worker's tool has no undo");
  const unusable = invocation.work.resultByHand && (await faultOfResult(invocation));
  if (unusable) return notSent('no-result', unusable);
  try {
    const obstacle = await compare(invocation);
    if (obstacle) return obstacle;
  } catch (error) {
    return notSent('unreadable', `the state could not be read first: ${explain(error)}`);
  }

  const { attempt, returned } = await invocation.send((context) => undo(undoContext(invocation, context)));
  if (attempt.outcome !== 'ok') return { kind: 'attempted', attempt };
  return { kind: 'attempted', attempt, check: await test(invocation), residue: residueIn(returned) };
}

export async function verifyUndo(invocation: Invocation): Promise<Outcome> {
  const { hooks, settleWithin } = invocation.terms;
  return { kind: 'checked', check: await test(invocation), terms: { hooks, settleWithin } };
}

/** An undo aimed by a mistyped result would miss, and could then pass for done. */
async function faultOfResult({ work, tool, entry }: Invocation): Promise<string | undefined> {
  // Reading the hook's source only ever stops an undo, and spares a person the question where it plainly needs no result.
  if (work.result === undefined)
    return /\bresult\b/.test(String(tool.undo)) ? 'it was resolved without one' : undefined;
  const parsed = await entry.output?.parse(work.result);
  if (!parsed || !('faults' in parsed)) return undefined;
  return clip(
    `the one that was given does not fit the tool's output (${parsed.faults.map(formatFault).join('; ')})`,
    500,
  );
}

function residueIn(returned: unknown): string | undefined {
  if (!isObject(returned) || !returned.residue) return undefined;
  const { residue } = returned;
  return clip(typeof residue === 'string' ? residue : inspect(residue, { breakLength: Infinity }), 500);
}

function undoContext({ work }: Invocation, context: HookContext): UndoContext {
  const { result, before, after, otherKey = '', force } = work;
  return { ...context, ...structuredClone({ result, before, after }), forwardKey: otherKey, force: force === true };
}

async function look(invocation: Invocation): Promise<Snapshot | undefined> {
  const now = await invocation.snapshot(invocation.work.result);
  return now?.blind ? undefined : now;
}

/** Why nothing is to be written: the state is already restored, or it is someone else's now. */
async function compare(invocation: Invocation): Promise<Outcome | undefined> {
  const { work, tool } = invocation;
  const now = await look(invocation);
  if (!now) return undefined;
  if (invocation.same(now.state, work.before)) {
    const { answer, residue }: CheckReport = tool.verifyUndo ? await test(invocation) : { answer: 'found' };
    const message = 'the state was already as it had been before the call';
    if (answer === 'found')
      return { kind: 'attempted', attempt: { outcome: 'not-sent', cause: 'needless', message }, residue };
  }
  // A call in doubt has no known `after`. Its tool chose `onUnknown: 'undo'`, which is to undo without one.
  if (work.force ?? work.inDoubt ?? invocation.same(now.state, work.after)) return undefined;
  const why =
    work.after === undefined
      ? 'it is not known whether this is the state that the call left'
      : 'the state is not the one that the call left';
  return notSent('changed', why, evidence(now.state));
}

/** Has the undo taken effect? */
async function test(invocation: Invocation): Promise<CheckReport> {
  const { work, tool } = invocation;
  try {
    if (tool.verifyUndo) {
      const verdict = await invocation.call((context) => tool.verifyUndo?.(undoContext(invocation, context)));
      if (verdict === true) return { answer: 'found' };
      const residue = residueIn(verdict);
      if (residue) return { answer: 'found', residue };
      if (verdict === false || (verdict && typeof verdict === 'string'))
        return { answer: 'absent', message: clip(verdict || 'verifyUndo says that it has not taken effect', 500) };
      return { answer: 'blind' };
    }
    const now = await look(invocation);
    if (!now) return { answer: 'blind' };
    if (invocation.same(now.state, work.before)) return { answer: 'found' };
    return { answer: invocation.same(now.state, work.after) ? 'absent' : 'changed', found: evidence(now.state) };
  } catch (error) {
    return failedCheck(error, tool);
  }
}

// A step's undo: compare, write, and read back.
import { inspect } from 'node:util';
import { formatFault } from '../contract/errors.js';
import { isObject, type Json } from '../contract/common/json.js';
import type { Attempted, AttemptReport, CheckReport, Outcome, UndoNotes } from '../contract/protocol/messages.js';
import { savedOf } from '../contract/ledger/saved.js';
import { clip } from '../contract/common/text.js';
import type { HookContext, UndoContext } from '../contract/tool.js';
import { BlobLost } from '../platform/blobs/content.js';
import { MissingResult } from './already-done.js';
import { authorise } from './authorisation/index.js';
import { explain, failedRead, notSent } from './hooks/failure.js';
import { forwardLate, type Invocation, type OnLate, type Sent, type Snapshot } from './hooks/invocation.js';
import { evidence, storable } from '../contract/common/storable.js';
import { tokensOf } from './later/tokens.js';
import { isPart, partContext, readPart, refuseRest } from './parts.js';
import { askUndoGuards } from './undo-guards.js';

/** The most parts that the ledger names as taken back by someone else. */
const MAX_NAMED_PARTS = 50;

export async function runUndo(invocation: Invocation, onLate: OnLate): Promise<Outcome> {
  const { undo } = invocation.tool;
  if (!undo) return notSent('unfit', "this worker's tool has no undo");
  const unfit = refuseRest(invocation);
  if (unfit) return unfit;
  let now: Snapshot | undefined;
  try {
    const unusable = invocation.work.resultByHand && (await faultOfResult(invocation));
    if (unusable) return notSent('no-result', unusable);
    await recoverAfter(invocation);
    now = await readState(invocation);
    if (!now && invocation.tool.snapshot && invocation.work.noResult) return notSent('no-result', MissingResult.WHY);
    if (now && isStillRestored(invocation, now))
      return notSent('already-back', 'the state was as the undo of an earlier step had left it');
    const skipped = now && (await compare(invocation, now));
    if (skipped) return await withSaved(invocation, skipped);
  } catch (error) {
    return notSent('unreadable', `the state could not be read first: ${explain(error)}`);
  }

  const missing = invocation.work.noResult && new MissingResult();
  const contextOf = (context: HookContext): UndoContext => undoContext(invocation, context, missing);
  const objection = await askUndoGuards(invocation, contextOf);
  if (missing?.wasRead) return notSent('no-result', MissingResult.WHY);
  const refusal = objection ?? (await authorise(invocation));
  const sent: Sent = refusal ? { attempt: refusal } : await invocation.send((context) => undo(contextOf(context)));
  async function answerTo(each: Sent): Promise<Attempted> {
    if (!missing?.wasRead) return withSaved(invocation, await outcomeOfUndo(invocation, each, now));
    // It may have written something before it asked for the result.
    const message = `it stopped when it read its result, which is missing: ${MissingResult.WHY}`;
    const attempt = { ...each.attempt, outcome: 'unknown', cause: 'no-result', message } as const;
    return withSaved(invocation, { kind: 'attempted', attempt });
  }
  forwardLate(sent, answerTo, onLate);
  return answerTo(sent);
}

export async function verifyUndo(invocation: Invocation): Promise<Outcome> {
  const { hooks, settleWithin } = invocation.terms;
  // The undo can be verified without it.
  await recoverAfter(invocation).catch(() => undefined);
  return withSaved(invocation, { kind: 'checked', check: await verify(invocation), terms: { hooks, settleWithin } });
}

/**
 * Whether the state is as the undo of an earlier step left it. That is no conflict, and writing this step's `before`
 * over it would bring the earlier step's effect back.
 */
function isStillRestored(invocation: Invocation, now: Snapshot): boolean {
  try {
    return invocation.same(now.state, invocation.work.restoredSince);
  } catch {
    // The earlier step's tool may take snapshots of another shape.
    return false;
  }
}

/** Adds the files that the undo saved. They are listed from the store, so a lost answer does not lose them. */
async function withSaved<T extends Outcome>(invocation: Invocation, outcome: T): Promise<T> {
  const { work, secrets, job } = invocation;
  // A first attempt knows what it has saved, and need not ask the store.
  const earlier = work.again === true || work.kind === 'verify';
  try {
    const records = await invocation.within(() => job.blobs.saved(work.otherKey ?? '', { earlier }));
    const paths = records.flatMap(({ files }) => files.map(({ path }) => secrets.text(path)));
    return paths.length > 0 ? { ...outcome, saved: savedOf(paths) } : outcome;
  } catch (error) {
    job.log.warn({ reason: explain(error) }, 'what the undo saved could not be listed; `takeback restore` finds it');
    return outcome;
  }
}

/** If the read after the call failed, the tool's lookup may still know what the call wrote. */
async function recoverAfter(invocation: Invocation): Promise<void> {
  const { work, tool, secrets } = invocation;
  if (work.after !== undefined || work.force || work.inDoubt || work.resultByHand || !tool.snapshot) return;
  const { otherKey: key = '', before } = work;
  const found = await invocation.call((context) =>
    tool.lookup?.({ ...context, key, restKey: key, before: structuredClone(before) }),
  );
  // A part's state is not that of the whole call, and may not be that of the part in the ledger.
  if (found?.after === undefined || isPart(found)) return;
  secrets.learn('snapshot', found.after);
  work.after = secrets.withoutOwnTokens(storable('the state that the call left', found.after));
}

/** `previous` is the state that was read before the undo was sent. */
export async function outcomeOfUndo(
  invocation: Invocation,
  { attempt, returned }: Sent,
  previous?: Snapshot,
): Promise<Attempted> {
  if (attempt.outcome === 'conflict' && previous) {
    const seen = await conflictAfter(invocation, previous).catch(() => undefined);
    return { kind: 'attempted', attempt: { ...attempt, ...seen } };
  }
  if (attempt.outcome !== 'ok') return { kind: 'attempted', attempt };
  const { work } = invocation;
  let check = await verify(invocation);
  // If the resource was already unreadable before the undo, its absence does not show that a queued undo is done.
  if (attempt.accepted && previous?.maybeHidden && check.unverified) check = { answer: 'blind' };
  // The resource could be read just before the provider agreed to remove it, so it is gone and not hidden.
  if (previous && !previous.maybeHidden && !attempt.accepted) delete check.unverified;
  // A worker that was frozen may have read a state that another saga restored.
  if (check.bySnapshot && invocation.lockHasLapsed()) check.unverified = true;
  const overwrote = work.force &&
    previous &&
    !invocation.same(previous.state, work.after) && { found: evidence(previous.state) };
  const doubt = doubtAbout(attempt, invocation);
  return { kind: 'attempted', attempt: { ...attempt, ...overwrote }, check, doubt, ...notesIn(returned) };
}

/** A conditional write also fails on a change that came after `previous` was read, so the state is read again. */
async function conflictAfter(
  invocation: Invocation,
  previous: Snapshot,
): Promise<Pick<CheckReport, 'found' | 'foundWhole'>> {
  const { state } = (await readState(invocation).catch(() => undefined)) ?? previous;
  return invocation.same(state, previous.state)
    ? { foundWhole: await storeState(invocation, state) }
    : conflicting(invocation, state);
}

function doubtAbout({ accepted, status }: AttemptReport, { work }: Invocation): string | undefined {
  if (accepted) return `its undo was answered with status ${status}, and has not been seen to take effect`;
  const blind = work.result === undefined && !work.inDoubt && !work.noResult;
  return blind ? "its undo ran without the call's result, and has not been seen to take effect" : undefined;
}

/** With a missing or mistyped result, an undo would act on the wrong resource and could still report success. */
async function faultOfResult({ work, entry }: Invocation): Promise<string | undefined> {
  if (work.result === undefined) return 'it was resolved without one';
  const parsed = await entry.output?.parse(work.result);
  if (!parsed || !('faults' in parsed)) return undefined;
  return clip(
    `the one that was given does not fit the tool's output (${parsed.faults.map(formatFault).join('; ')})`,
    500,
  );
}

function notesIn(returned: unknown): UndoNotes {
  const { residue, alreadyBack: parts } = isObject(returned) ? returned : ({} as Record<string, unknown>);
  const notes: UndoNotes = {};
  if (residue)
    notes.residue = clip(typeof residue === 'string' ? residue : inspect(residue, { breakLength: Infinity }), 500);
  if (Array.isArray(parts) && parts.length > 0)
    notes.alreadyBack = parts.length > MAX_NAMED_PARTS || parts.map((part) => clip(String(part), 200));
  return notes;
}

function undoContext(invocation: Invocation, context: HookContext, missing = new MissingResult()): UndoContext {
  const { work, host } = invocation;
  const { result, before, after, otherKey = '', force, interrupted } = work;
  const flags = { force: force === true, interrupted: interrupted === true };
  const whole = tokensOf(host).addTo({
    ...context,
    ...structuredClone({ result, before, after }),
    forwardKey: otherKey,
    ...flags,
    ...partContext(invocation),
  });
  return work.noResult ? missing.hideIn(whole) : whole;
}

async function readState(invocation: Invocation): Promise<Snapshot | undefined> {
  const now = await invocation.snapshot(invocation.work.result);
  return now?.blind ? undefined : now;
}

/** Why nothing is to be written, if so: the state is already restored, or it is someone else's now. */
async function compare(invocation: Invocation, now: Snapshot): Promise<Outcome | undefined> {
  const { work, tool } = invocation;
  if (invocation.same(now.state, work.before)) {
    const changedNothing = work.after !== undefined && invocation.same(work.after, work.before);
    const mayNeedNone = changedNothing || work.inDoubt === true;
    const isExplained = mayNeedNone || work.again === true;
    // Only the provider's answer to the undo can tell a resource that is gone from one that is hidden.
    if (now.maybeHidden && !isExplained) return undefined;
    const check: CheckReport = tool.verifyUndo ? await verify(invocation) : foundIn(now);
    if (check.answer === 'found') {
      const message = 'the state was already as it had been before the call';
      const attempt: AttemptReport = { outcome: 'not-sent', cause: isExplained ? 'needless' : 'already-back', message };
      if (work.again && !mayNeedNone) attempt.doneBy = 'attempt';
      return { kind: 'attempted', attempt, check, residue: check.residue, alreadyBack: check.alreadyBack };
    }
  }
  if (await mayWriteOver(invocation, now.state)) return undefined;
  const message =
    work.after === undefined
      ? 'it is not known whether this is the state that the call left'
      : 'the state is not the one that the call left';
  const attempt = { outcome: 'not-sent', cause: 'changed', message } as const;
  return { kind: 'attempted', attempt: { ...attempt, ...(await conflicting(invocation, now.state)) } };
}

async function mayWriteOver(invocation: Invocation, state: Json): Promise<boolean> {
  const { force, forcedOver, inDoubt, after } = invocation.work;
  // A call in doubt has no known `after`. Its tool chose `onUnknown: 'undo'`, which is to undo without one.
  if (!force || !forcedOver) return force ?? inDoubt ?? invocation.same(state, after);
  const shown = await invocation
    .within(async () => (JSON.parse((await invocation.job.blobs.read(forcedOver)).toString()) as { state: Json }).state)
    .catch((error: unknown) => {
      // A mistyped `seen` names no state, so it allows no overwriting.
      if (error instanceof BlobLost || error instanceof SyntaxError) return undefined;
      throw error;
    });
  // Compared in both directions, since a tool that compares inside its undo lets `after` match any state.
  const isAsLeft = after !== undefined && invocation.same(state, after) && invocation.same(after, state);
  return isAsLeft || invocation.same(state, shown);
}

async function conflicting(invocation: Invocation, state: Json): Promise<Pick<CheckReport, 'found' | 'foundWhole'>> {
  return { found: evidence(state), foundWhole: await storeState(invocation, state) };
}

/** The salt keeps a short secret in the state from being guessed by the blob's hash, which the ledger shows. */
function storeState(invocation: Invocation, state: Json): Promise<NonNullable<CheckReport['foundWhole']>> {
  return invocation.within(() => invocation.job.blobs.put(JSON.stringify({ salt: invocation.host.uuid(), state })));
}

const foundIn = ({ maybeHidden }: Snapshot): CheckReport => ({
  answer: 'found',
  bySnapshot: true,
  unverified: maybeHidden || undefined,
});

/** Has the undo taken effect? */
async function verify(invocation: Invocation): Promise<CheckReport> {
  const { work, tool } = invocation;
  try {
    if (tool.verifyUndo) {
      const verdict = await invocation.call((context) => tool.verifyUndo?.(undoContext(invocation, context)));
      if (isPart(verdict) && !tool.resumable) throw new Error('it stopped halfway, and the tool is not resumable');
      if (isPart(verdict)) return await readPart(invocation, verdict);
      const notes = notesIn(verdict);
      if (verdict === true || (notes.residue ?? notes.alreadyBack)) return { answer: 'found', ...notes };
      if (verdict === false || (verdict && typeof verdict === 'string'))
        return { answer: 'absent', message: clip(verdict || 'verifyUndo says that it has not taken effect', 500) };
      return { answer: 'blind' };
    }
    const now = await readState(invocation);
    if (!now) return { answer: 'blind' };
    if (invocation.same(now.state, work.before)) return foundIn(now);
    if (invocation.same(now.state, work.after)) return { answer: 'absent', found: evidence(now.state) };
    return { answer: 'changed', ...(await conflicting(invocation, now.state)) };
  } catch (error) {
    return failedRead(error, tool);
  }
}

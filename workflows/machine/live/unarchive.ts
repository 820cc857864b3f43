// A live saga's ledger with its archived steps in it again.
import type { ArchiveContents } from '../../../contract/ledger/archive.js';
import type { Ledger, Step, Stuck } from '../../../contract/ledger/ledger.js';
import type { UndoRequest } from '../../../contract/ledger/live.js';
import { awaitsUndo, idsOf, numberOf, stepsToUndo } from '../step/effects.js';
import { EARLIER_STEPS, entryForMany } from '../step/remaining.js';
import { mergeRecords } from '../tree/carry.js';
import { withQueue } from './batches.js';
import { expire } from './lifecycle.js';

export function unarchive(ledger: Ledger, contents: ArchiveContents): Ledger {
  if (!ledger.live?.archive) return ledger;
  const { archive, ...live } = ledger.live;
  const expireIfDue = (step: Step): Step => {
    if (!awaitsUndo(step) || !archive.expiredAt || !step.undoableUntil || step.undoableUntil >= archive.expiredAt)
      return step;
    const expired = { ...step };
    expire(expired, 'late');
    return expired;
  };
  const steps = [...contents.steps.map(expireIfDue), ...ledger.steps].sort((a, b) => numberOf(a) - numberOf(b));
  const undos = live.undos.map((undo): UndoRequest => {
    const queue = contents.queues.find(({ digest }) => digest === undo.digest)?.steps;
    return queue && undo.choice && !undo.done ? { ...undo, choice: withQueue(undo.choice, queue) } : undo;
  });
  return { ...ledger, steps, live: { ...live, ...mergeRecords(live, contents), undos } };
}

/** For display: what waits behind a stuck step includes archived steps, which the workflow did not see. */
export function withAllOwed(ledger: Ledger): Ledger {
  const { stop, stuck, steps, live } = ledger;
  const toDo = new Set(idsOf(stepsToUndo(ledger)));
  const behind = ({ step = '' }: Stuck): string[] => {
    if (stop) return [...toDo];
    return live?.undos.find(({ done, choice }) => !done && choice?.steps.includes(step))?.choice?.steps ?? [];
  };
  const whole = (each: Stuck): Stuck => ({
    ...each,
    owed: behind(each).filter((id) => id !== each.step && toDo.has(id)),
  });
  const withOwed = (step: Step): Step =>
    step.live?.stuck ? { ...step, live: { ...step.live, stuck: whole(step.live.stuck) } } : step;
  return { ...ledger, ...(stuck && { stuck: whole(stuck) }), steps: steps.map(withOwed) };
}

/** The ledger of a saga whose archive is gone for good. The effects of those steps stay, and it says so. */
export function withoutArchive(ledger: Ledger): Ledger {
  if (!ledger.live?.archive) return ledger;
  const { archive, ...live } = ledger.live;
  const { effects = 0, causes = {}, lastStep = 0, digests = [] } = live.retired ?? {};
  const cause = archive.certain ? 'lost' : 'unsure';
  const retired = {
    effects: effects + archive.steps,
    causes: { ...causes, [cause]: (causes[cause] ?? 0) + archive.steps },
    lastStep: Math.max(lastStep, archive.range[1]),
    digests,
  };
  const undos = live.undos.map((undo): UndoRequest => {
    const queued = undo.choice?.batches?.queued;
    if (!undo.choice || !queued) return undo;
    const choice = withQueue(undo.choice, []);
    const lost = entryForMany(EARLIER_STEPS, false, { code: 'queue-lost', count: queued });
    return { ...undo, choice: { ...choice, kept: [...choice.kept, lost] } };
  });
  const branches = live.branches?.map(({ archived, ...branch }) =>
    archived
      ? { ...branch, retired: { ...branch.retired, effects: (branch.retired?.effects ?? 0) + archived } }
      : branch,
  );
  return { ...ledger, live: { ...live, ...(branches && { branches }), undos, retired } };
}

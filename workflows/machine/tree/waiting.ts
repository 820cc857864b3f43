// A branch that waits for a person, and that person's repair past its point of no return.
import type { Ledger, Step, Stuck } from '../../../contract/ledger/ledger.js';
import type { UndoRequest } from '../../../contract/ledger/live.js';
import type { Branch, BranchStop } from '../../../contract/ledger/tree.js';
import type { Command } from '../../../contract/protocol/messages.js';
import { answerInTheWay, blockingStep, markStepIfStuck } from '../live/blocking.js';
import { continueAt } from '../plan/continue.js';
import { currentStep } from '../plan/schedule.js';
import { editStep } from '../step/draft.js';
import { idsOf, stepsToUndo } from '../step/effects.js';
import { awaitsRest } from '../step/part.js';
import { clearStuck } from '../step/status.js';
import * as stuck from '../step/stuck.js';
import { asSaga, isActive, isClosing, stepsIn } from './branches.js';

/** The unfinished undos that hold steps of the branch. */
export function undosOf(saga: Ledger, branch: Branch): UndoRequest[] {
  const undos = (saga.live?.undos ?? []).filter(({ done }) => !done);
  const own = new Set(undos.length > 0 ? idsOf(stepsIn(saga, branch.id)) : []);
  return undos.filter(({ digest, choice }) => digest === branch.unwind || choice?.steps.some((id) => own.has(id)));
}

export function waitsForPersonOrProvider(saga: Ledger, branch: Branch): boolean {
  const active = stepsIn(saga, branch.id).filter(isActive);
  if (active.length > 0) return active.every((step) => blockingStep(saga, step));
  return branch.stuckAt !== undefined || undosOf(saga, branch).some(({ reply }) => reply);
}

export function waitsForPerson(saga: Ledger, branch: Branch): boolean {
  return waitsForPersonOrProvider(saga, branch) && !stepsIn(saga, branch.id).some((step) => answerInTheWay(saga, step));
}

/** Only a plan that still has all its steps can go on. An undo has dropped those that waited. */
const mayGoOn = ({ kind, stop }: Branch): boolean => kind === 'plan' && stop?.cause !== 'undo';

/** `past` is the step that cannot be undone. Only this branch is stuck: the conversation goes on. */
export function park(saga: Ledger, branch: Branch, stop: BranchStop, past: Step, now: number): void {
  if (saga.steps.some(({ id, live }) => id === branch.stuckAt && live?.stuck)) return;
  const view = asSaga(saga, branch);
  const step = mayGoOn(branch) ? currentStep(view) : undefined;
  const move = stuck.pastPointOfNoReturn(mayGoOn(branch) ? { ...view, live: undefined } : view, stop, step, past);
  branch.stuckAt = (step ?? past).id;
  markStepIfStuck(editStep(saga, branch.stuckAt), move, idsOf(stepsToUndo(view)), now);
}

export function unpark(saga: Ledger, branch: Branch): void {
  if (branch.stuckAt !== undefined) clearStuck(saga, branch.stuckAt);
  delete branch.stuckAt;
}

/** The branch that this is about, if it is about a whole branch. */
export function parkedBranch({ live, stop }: Ledger, at: Stuck | undefined): Branch | undefined {
  if (stop ?? at?.cause !== 'past-point-of-no-return') return undefined;
  return live?.branches?.find(({ stuckAt }) => stuckAt !== undefined && stuckAt === at?.step);
}

export function chooseFor(saga: Ledger, branch: Branch, choice: 'undo' | 'keep'): void {
  if (branch.stop) branch.stop.choice = choice;
  unpark(saga, branch);
}

export function repairBranch(
  saga: Ledger,
  branch: Branch,
  command: Extract<Command, { action: 'retry' | 'resolve' }>,
): void {
  const current = mayGoOn(branch) ? currentStep(asSaga(saga, branch)) : undefined;
  const keeps = command.action === 'resolve' && command.as === 'kept';
  // If every step had finished, the plan completes as if it had not stopped.
  if (keeps && (current ?? !mayGoOn(branch))) return chooseFor(saga, branch, 'keep');
  unpark(saga, branch);
  delete branch.stop;
  if (isClosing(saga, branch.parent)) branch.carriesOn = true;
  if (!current) return;
  const step = editStep(saga, current.id);
  continueAt(step, command);
  if (step.state === 'pending' || awaitsRest(step)) delete step.live?.settledAt;
}

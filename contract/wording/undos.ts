// The answer to a request to undo, and the preview of an unwind.
import type { Ledger } from '../ledger/ledger.js';
import type { UndoChoice } from '../ledger/live.js';
import type { Remaining, Step, Time } from '../ledger/step.js';
import { excerpt, fewOf, plural } from '../common/text.js';
import { type Coded, renderer, type Texts } from './coded.js';
import { actionPhrase, callPhrase, clause, listSteps } from './phrases.js';
import { type Awaited, wasDeferred } from '../ledger/awaited.js';
import { answerPhrase } from './waits.js';

const theStep = (step: Step): string => `the step to ${actionPhrase(step)}`;

/** Why a request undoes nothing. */
const UNDO_REFUSALS = {
  nothing: 'there is nothing to undo',
  'archive-unread': 'it takes older steps to tell, and this client cannot read them from the blob store',
  'step-retired': ({ id }: { id: string }) => `${id} has left the ledger, and has nothing that can still be undone`,
  'all-retired': ({ entry }: { entry: Remaining }) => entry.reason,
  'no-such-step': ({ id }: { id: string }) => `there is no step ${excerpt(id, 60)}`,
  'no-turn': 'no turn has anything to undo',
  'no-such-turn': ({ id }: { id: string }) => `there is no turn ${excerpt(id, 60)}, or it has nothing left to undo`,
  'no-single-match': ({ count, matching }: { count: number; matching: string }) =>
    `${count > 0 ? `${count} actions match` : 'no action matches'} ${excerpt(matching, 80)}`,
  'no-effect': ({ step }: { step: Step }) =>
    `${theStep(step)} ${step.state === 'undone' ? 'was already undone' : 'changed nothing'}`,
  kept: ({ step, certain, reason }: { step: Step; certain: boolean; reason: string }) =>
    `${theStep(step)} ${certain ? 'stays' : 'may stay'}, as ${reason}`,
  'other-session': ({ age }: { age: string }) =>
    `the latest action is from ${age} ago, and is not known to be from this session`,
} satisfies Texts;

interface UndoResult {
  format: Ledger['format'];
  dryRun: boolean;
  undone: Step[];
  /** How many steps the earlier batches of a long undo have undone. */
  undoneEarlier: number;
  dropped: Step[];
  kept: Remaining[];
  /** The step of the first entry in `kept`, if the ledger has it. */
  firstKept?: Step;
  someUndoWasSent: boolean;
  /** It goes on once a provider has given this answer. */
  awaited?: Awaited;
}

function undoText(step: Step, { format, dryRun, undone, dropped }: UndoResult): string {
  if (step.call?.undoSummary !== undefined) return clause(step.call.undoSummary);
  // A format 1 saga compares this sentence with the one that it has stored, so it must replay with the same words.
  if (format === 1) return clause(`take back ${theStep(step)}`);
  // Beside words that say what an undo does, a bare call would read as one more thing that was done.
  const isMixed = dropped.length > 0 || undone.some(({ call }) => call?.undoSummary !== undefined);
  return `${dryRun ? 'undo ' : isMixed ? 'take back ' : ''}${callPhrase(step)}`;
}

function keptText({ kept, firstKept }: UndoResult): string | undefined {
  const [first] = kept;
  if (!first) return undefined;
  const part = firstKept?.state === 'undone' && first.certain ? 'something of ' : '';
  const subject = firstKept ? theStep(firstKept) : 'earlier steps';
  const others = kept.length > 1 ? `, and ${plural(kept.length - 1, 'other')} as well` : '';
  return `${part}${subject} ${first.certain ? 'stays' : 'may stay'} (${clause(first.reason)})${others}`;
}

/** Each is one sentence, fit to be spoken. */
const UNDO_MESSAGES = {
  result: (result: UndoResult) => {
    const { dryRun, undone, undoneEarlier, dropped, someUndoWasSent, awaited } = result;
    const restored =
      undoneEarlier > 0
        ? [plural(undoneEarlier + undone.length, 'step')]
        : undone.map((step) => undoText(step, result));
    const drop = (step: Step): string =>
      wasDeferred(step)
        ? `drop ${theStep(step)}, which changed nothing`
        : `drop the waiting step to ${actionPhrase(step)}`;
    const did = fewOf([...restored, ...dropped.map(drop)]);
    const stays = keptText(result);
    if (awaited && dryRun)
      return `This would ${did}${stays ? `; but ${stays}` : ''}. It would have to wait for ${answerPhrase(awaited)}.`;
    if (awaited) return did ? `Undone so far: ${did}; but ${stays}.` : `Not undone yet: ${stays}.`;
    if (did) return `${dryRun ? 'This would' : 'Undone:'} ${did}${stays ? `; but ${stays}` : ''}.`;
    // What it had to leave may have been undone in another way since.
    const why = stays ?? 'nothing is left of the steps that were to be undone';
    return `Nothing ${dryRun ? 'would be' : someUndoWasSent ? 'is known to be' : 'was'} undone: ${why}.`;
  },
  refused: ({ choice, dryRun }: { choice: UndoChoice; dryRun: boolean }) => {
    const options = choice.candidates.map(({ summary }) => clause(summary));
    const which = options.length > 0 ? `, so say which you mean: ${fewOf(options, 'or')}` : '';
    return `Nothing ${dryRun ? 'would be' : 'was'} undone: ${choice.refusal}${which}.`;
  },
  'separate-plans': ({ count }: { count: number }) =>
    `It leaves out ${plural(count, 'earlier plan')}, which must be undone one by one.`,
  'already-answered': 'That undo was already answered, and nothing more was undone.',
  'saga-stopped': 'The saga was stopped before this undo began.',
} satisfies Texts;

const PREVIEW = {
  message: ({ steps, kept }: { steps: string[]; kept: number }) =>
    (steps.length > 0 ? `This would undo ${listSteps(steps)}.` : 'There is nothing to undo.') +
    (kept > 0 ? ` ${plural(kept, 'effect')} would stay.` : ''),
  archive: ({ count }: { count: number }) => `Undo up to ${plural(count, 'older step')}`,
  'archive-unread': 'they are in the blob store, and have not been read',
  unsettled: 'its outcome must be settled first',
  overwrites: "it met someone else's change, and would write over it",
  'result-lost': 'its result was not recorded, so the saga would be stuck here',
  'window-closed': ({ at }: { at: Time }) => `its undo window closed at ${at}, so the saga would be stuck here`,
  'needs-approval': 'its undo needs approval',
} satisfies Texts;

export type UndoRefusal = Coded<typeof UNDO_REFUSALS>;
export type PreviewNote = Coded<typeof PREVIEW>;
export const undoRefusalText = renderer(UNDO_REFUSALS);
export const undoMessage = renderer(UNDO_MESSAGES);
export const previewText = renderer(PREVIEW);

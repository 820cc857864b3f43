// What a stuck saga tells the on-call engineer. workflows/machine/step/stuck.ts chooses the codes.
import type { Ledger, Stop, Stuck } from '../ledger/ledger.js';
import { redactValue } from '../secrets/redact.js';
import type { Attempt, Check, Step, Time, Track } from '../ledger/step.js';
import { clip, excerpt, plural } from '../common/text.js';
import { type Coded, renderer, type Texts } from './coded.js';
import { lastAnswer, undoSummary } from './phrases.js';
import { conflictsIn, readableState } from './states.js';

type OfStep = { step: Step };

interface Unanswered extends OfStep {
  track: Track;
  attempt?: Attempt;
  read?: Check;
  /** Absent if the request may land at any time. */
  landsBy?: Time;
}

function foundText(state: Step['before']): string {
  const readable = readableState(state);
  return readable === undefined && state !== undefined
    ? 'content that is too large to show here, or is not text'
    : excerpt(readable);
}

const stateText = (step: Step, state: Step['before']): string =>
  foundText(redactValue({ steps: [step] }, step.id, 'snapshot', state));

/** The tool's own words come first. Without any, the three states are shown. */
function conflictText(step: Step, { found, message }: Attempt | Check): string {
  if (found === undefined) return `The provider found the state changed: ${message}.`;
  const own = conflictsIn(found);
  if (own.length > 0) return `Since the call: ${clip(own.join('; '), 600)}.`;
  // Two long states can start in the same way, and would then look equal.
  if (readableState(found) === undefined || foundText(found) === stateText(step, step.after))
    return 'The content is not as the call left it.';
  const left =
    step.after === undefined ? 'What the call left is not known' : `The call left ${stateText(step, step.after)}`;
  return `${left}, its undo would restore ${stateText(step, step.before)}, and the state is now ${foundText(found)}.`;
}

const effectText = (certain: boolean): string => `The effect ${certain ? 'is still' : 'may be'} there.`;

function unansweredText(what: string, { track, attempt, read, landsBy }: Unanswered): string {
  const looked = {
    absent: `A check did not find it, but it ${landsBy ? `can land until ${landsBy}` : 'may still land'}.`,
    changed:
      attempt?.deferred?.failed && read?.found === undefined
        ? 'A check found something that it may have left.'
        : `The state is now ${foundText(read?.found)}, which may be its doing or someone else's.`,
    error: `It could not be checked: ${read?.message}.`,
    pending: `It could not be checked: ${read?.message}.`,
    blind: 'The tool has no way to check.',
    partly: `A check at ${read?.startedAt} found only a part (${foundText(read?.found)}), and more may follow.`,
    found: '',
  }[read?.answer ?? 'blind'];
  const sent = track.part ? `${what} had done a part. The rest` : what;
  if (attempt?.deferred?.failed) {
    const seen = read?.answer === 'absent' ? 'A check did not find it.' : read?.answer === 'blind' ? '' : looked;
    return `${sent} was accepted under key ${track.key}, but ${attempt.message}. The job may have done some of its work first. ${seen}`.trimEnd();
  }
  const so = read?.answer === 'partly' ? '' : ', so it may or may not have happened';
  return `${sent} was sent under key ${track.key} and got no clear answer (${attempt?.message})${so}. ${looked}`;
}

const happenedText = ({ tool, accepted, inDoubt }: Step): string =>
  `${tool} ${(accepted ?? inDoubt) ? 'may have happened' : 'happened'}`;

const DISCREPANCIES = {
  'call-unanswered': (facts: Unanswered) => unansweredText(facts.step.tool, facts),
  'undo-unanswered': (facts: Unanswered) => unansweredText(`The undo of ${facts.step.tool}`, facts),
  conflict: ({ step, seen, unanswered }: OfStep & { seen: Attempt | Check; unanswered: boolean }) => {
    const again = step.undo?.forcedOver ? 'The state has changed again since the undo was forced. ' : '';
    return `${again}${conflictText(step, seen)} ${unanswered ? 'An earlier attempt to undo it got no answer.' : step.undo?.part ? 'The undo has taken back only a part.' : 'The undo wrote nothing.'}`;
  },
  'undo-failed': ({ step, undo, attempts, certain }: OfStep & { undo: Track; attempts: number; certain: boolean }) => {
    const how =
      undo.attempts.at(-1)?.outcome === 'refused' ? 'was refused' : `failed in ${plural(attempts, 'attempt')}`;
    return `The undo of ${step.tool} ${how}: ${lastAnswer(undo)}. ${undo.part ? 'It has taken back only a part.' : effectText(certain)}`;
  },
  'undo-objected': ({ step, why }: OfStep & { why?: string }) =>
    `The undo of ${step.tool} was stopped by ${why}. The undo was not sent.`,
  'undo-not-verified': ({ step, acknowledgedAt, read }: OfStep & { acknowledgedAt?: Time; read?: Check }) => {
    const state =
      read?.found === undefined
        ? undefined
        : `the state is ${foundText(read.found)}, not ${stateText(step, step.before)}`;
    const disproved = read?.answer === 'absent' || read?.answer === 'changed';
    const but =
      read?.answer === 'partly'
        ? `only a part is taken back (${foundText(read.found)})`
        : disproved
          ? (read.message ?? state)
          : `it could not be verified: ${read?.message}`;
    return `The provider acknowledged the undo of ${step.tool} at ${acknowledgedAt}, but ${but}.`;
  },
  'result-missing': ({ step, why }: OfStep & { why?: string }) =>
    `${happenedText(step)}, but its undo may need its result, and ${why}. The undo was not sent.`,
  'part-not-understood': ({ step }: OfStep) =>
    `Only a part of ${step.tool} was done, and the tool does not say that it handles parts. An undo that goes by the call's arguments would take back too much, so it was not sent.`,
  'window-closed': ({ step, closedAt, certain }: OfStep & { closedAt: Time; certain: boolean }) =>
    `The undo window of ${step.tool} closed at ${closedAt}. ${effectText(certain)}`,
  'cannot-unwind': ({ stop, past }: { stop: Stop; past: Step }) =>
    `${stop.reason}. ${past.id} (${past.tool}) cannot be taken back, so the saga does not unwind by itself.`,
  'broken-irreversible': ({ step }: OfStep) =>
    step.part
      ? `${step.tool} cannot be taken back, and ${step.reason}.`
      : `${happenedText(step)} and cannot be taken back, but ${step.reason}.`,
  reset:
    'The workflow was reset in Temporal, which would repeat calls and reuse old approvals. It has made no call since; this is the ledger of the run that the reset replaced.',
} satisfies Texts;

const ADVICE = {
  declare: ({ fields, orKey }: { fields: string[]; orKey: boolean }) =>
    `To settle this without a person, declare ${fields.map((field) => `\`${field}\``).join(' and ')} on the tool${orKey ? ", or `idempotency: 'key'` if the provider deduplicates" : ''}.`,
  'report-state': 'Report the state with `wrote()` in `run`, and as `after` from `lookup`.',
  resumable: 'Declare `resumable` on the tool, once its `run` and `undo` handle parts.',
  'return-less': 'Return only the JSON that the undo and later steps need.',
} satisfies Texts;

const overAnyChange = (overwrites: boolean): string => (overwrites ? ', over any change' : '');

/** When to choose a repair, and what follows. */
const REPAIRS = {
  'look-up-again': 'check again, and resend only where that is safe',
  'verify-again': 'verify again, and resend only where that is safe',
  'compare-again': 'the change has been reverted: compare again',
  'ask-guards-again': 'the reason no longer holds: ask the guards again',
  'undo-again': 'you have fixed the cause: send the undo again',
  'run-again': ({ step }: { step?: Step }) => (step ? `try ${step.id} again, and carry on` : 'let the saga complete'),
  'call-happened': ({ unwinding }: { unwinding: boolean }) =>
    `the provider has it: ${unwinding ? 'go on with the unwind' : 'carry on'}`,
  'call-not-happened': 'the provider does not have it, and never will: the step fails',
  'rest-not-happened': 'the provider has none of the rest, and never will: the step stops with its part',
  'call-partly': ({ finishes }: { finishes: boolean }) =>
    `it stopped halfway, and you give all that it did: ${finishes ? 'send the rest' : 'the step stops with that part'}`,
  'undo-partly': 'the undo stopped halfway, and you give all that it took back: send the rest',
  'send-rest': ({ step }: OfStep) => `send the rest of ${step.id}, and carry on`,
  'force-with-part': ({ overwrites }: { overwrites: boolean }) =>
    `the undo goes by the call's result: send it, with the part as that result${overAnyChange(overwrites)}`,
  'call-undone': ({ staysOpen }: { staysOpen: boolean }) =>
    `it happened and you took it back by hand: ${staysOpen ? 'carry on' : 'the saga stops'}`,
  'call-kept': ({ staysOpen }: { staysOpen: boolean }) =>
    `you cannot tell: list it as remaining, and ${staysOpen ? 'carry on' : 'stop the saga'}`,
  'call-skipped': 'it did not happen: carry on without it',
  'next-step': ({ step }: OfStep) => `carry on with the step after ${step.id}`,
  'give-result': 'give the result, or null if it has none: the undo runs with it',
  'undo-happened': 'the undo happened, or you made it by hand: unwind the rest',
  'undo-not-happened': 'the undo did nothing: send it again',
  undone: 'you took it back by hand: unwind the rest',
  kept: 'leave it as it is: unwind the rest',
  'dealt-with': 'you have dealt with it: leave it as it is',
  overwrite: 'undo it anyway, over the change',
  'force-without-result': ({ overwrites }: { overwrites: boolean }) =>
    `run the undo without a result${overAnyChange(overwrites)}`,
  'force-past-window': ({ overwrites }: { overwrites: boolean }) =>
    `send the undo all the same${overAnyChange(overwrites)}`,
  'force-past-guard': ({ overwrites }: { overwrites: boolean }) =>
    `undo it anyway, against the guard${overAnyChange(overwrites)}`,
  'stop-and-keep': 'stop here, and keep what was done',
  'close-and-keep': 'close it, and keep what was done',
  'undo-all': 'undo all that can be undone',
} satisfies Texts;

export type Discrepancy = Coded<typeof DISCREPANCIES>;
export type Advice = Coded<typeof ADVICE>;
export type RepairHint = Coded<typeof REPAIRS>;
export const discrepancyText = renderer(DISCREPANCIES);
export const adviceText = renderer(ADVICE);
export const repairText = renderer(REPAIRS);

/** The undos that wait behind a stuck step, in order. An archived step has only its id. */
export function owedUndos(
  { steps }: Pick<Ledger, 'steps'>,
  { owed }: Stuck,
): { step: string; tool?: string; summary: string }[] {
  const byId = new Map(steps.map((step) => [step.id, step]));
  return owed.map((id) => {
    const step = byId.get(id);
    return { step: id, tool: step?.tool, summary: step ? undoSummary(step) : `Undo ${id}` };
  });
}

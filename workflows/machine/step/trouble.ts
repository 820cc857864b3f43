// What a stuck saga tells the on-call engineer: the discrepancy, and each way out.
import type { Attempt, Check, Ledger, Repair, Step, Stop, Time, Track } from '../../../contract/ledger.js';
import { redactValue } from '../../../contract/secrets.js';
import { excerpt, plural } from '../../../contract/text.js';
import { timeOf, type Trouble } from './move.js';
import { undoFoundNothing } from './effects.js';
import { acceptedAttempt, acknowledged, latestChecks, metChange, quietAt, thisRound, unanswered } from './track.js';

const UNDONE: Repair = { action: 'resolve', as: 'undone', meaning: 'you took it back by hand: unwind the rest' };
const KEPT: Repair = { action: 'resolve', as: 'kept', meaning: 'leave it as it is: unwind the rest' };
const UNDO_DID_NOTHING: Repair = {
  action: 'resolve',
  as: 'not-happened',
  meaning: 'the undo did nothing: send it again',
};

export function lastAnswer(track: Track): string {
  const last = track.attempts.at(-1);
  const wait = last?.retryAfter ? ` (retry after ${Math.ceil(last.retryAfter / 1000)} s)` : '';
  return `${last?.message ?? last?.outcome ?? 'it was never sent'}${wait}`;
}

const stateIn = (step: Step, state: Step['before']): string =>
  excerpt(redactValue({ steps: [step] }, step.id, 'snapshot', state));

function about(step: Step, on: 'call' | 'undo'): Pick<Trouble, 'step' | 'tool' | 'owner' | 'roles' | 'on'> {
  return { step: step.id, tool: step.tool, owner: step.terms.owner, roles: step.terms.roles, on };
}

/** What is known of an unanswered request, in two or three sentences. */
function unknown(what: string, track: Track, step: Step): string {
  const open = unanswered(track);
  const check = latestChecks(track).at(-1);
  const quiet = acceptedAttempt(track) ? undefined : quietAt(track, step.terms);
  const looked = {
    absent: `A check did not find it, but it ${quiet === undefined ? 'may still land' : `can land until ${timeOf(quiet)}`}.`,
    changed: `The state is now ${excerpt(check?.found)}, which may be its doing or someone else's.`,
    error: `It could not be checked: ${check?.message}.`,
    pending: `It could not be checked: ${check?.message}.`,
    blind: 'The tool has no way to check.',
    found: '',
  }[check?.answer ?? 'blind'];
  return `${what} was sent under key ${track.key} and got no clear answer (${open.at(-1)?.message}), so it may or may not have happened. ${looked}`;
}

function advise({ terms }: Step, hook: 'lookup' | 'verifyUndo'): string | undefined {
  const canCheck = terms.hooks.includes(hook) || (hook === 'verifyUndo' && terms.hooks.includes('snapshot'));
  const missing = [
    ...(canCheck ? [] : [`\`${hook}\``]),
    ...(terms.settleWithin === undefined ? ['`settleWithin`'] : []),
  ];
  if (missing.length === 0) return undefined;
  const orKey = terms.idempotency === 'none' ? ", or `idempotency: 'key'` if the provider deduplicates" : '';
  return `To settle this without a person, declare ${missing.join(' and ')} on the tool${orKey}.`;
}

export function unknownCall(saga: Ledger, step: Step): Trouble {
  const repairs: Repair[] = [
    { action: 'retry', meaning: 'check again, and resend only where that is safe' },
    {
      action: 'resolve',
      as: 'happened',
      takesResult: true,
      meaning: `the provider has it: ${saga.stop ? 'go on with the unwind' : 'carry on'}`,
    },
    { action: 'resolve', as: 'not-happened', meaning: 'the provider does not have it, and never will: the step fails' },
    { ...UNDONE, meaning: 'it happened and you took it back by hand: the saga stops' },
    { ...KEPT, meaning: 'you cannot tell: list it as remaining, and stop the saga' },
  ];
  if (!saga.stop) repairs.push({ action: 'resolve', as: 'skipped', meaning: 'it did not happen: carry on without it' });
  const discrepancy = unknown(step.tool, step, step);
  const found = latestChecks(step).at(-1)?.found;
  const states = found === undefined ? {} : { expected: step.before, found };
  return {
    cause: 'unknown-outcome',
    ...about(step, 'call'),
    discrepancy,
    ...states,
    advice: advise(step, 'lookup'),
    repairs,
  };
}

export function unknownUndo(step: Step): Trouble {
  return {
    cause: 'unknown-outcome',
    ...about(step, 'undo'),
    discrepancy: unknown(`The undo of ${step.tool}`, step.undo ?? step, step),
    advice: advise(step, 'verifyUndo'),
    repairs: [
      { action: 'retry', meaning: 'check again, and resend only where that is safe' },
      { ...UNDONE, meaning: 'the undo happened, or you made it by hand: unwind the rest' },
      UNDO_DID_NOTHING,
      KEPT,
    ],
  };
}

export function conflict(step: Step, seen: Attempt | Check): Trouble {
  const open = step.undo !== undefined && unanswered(step.undo).length > 0;
  const left =
    step.after === undefined ? 'What the call left is not known' : `The call left ${stateIn(step, step.after)}`;
  const states =
    seen.found === undefined
      ? `The provider found the state changed: ${seen.message}.`
      : `${left}, its undo would restore ${stateIn(step, step.before)}, and the state is now ${excerpt(seen.found)}.`;
  const overwrite: Repair = { action: 'undo', force: true, meaning: 'undo it anyway, over the change' };
  const again = step.undo?.forcedOver ? 'The state has changed again since the undo was forced. ' : '';
  return {
    cause: 'conflict',
    ...about(step, 'undo'),
    discrepancy: `${again}${states} ${open ? 'An earlier attempt to undo it got no answer.' : 'The undo wrote nothing.'}`,
    expected: step.after,
    found: seen.found,
    advice:
      step.after === undefined ? 'Report the state with `wrote()` in `run`, and as `after` from `lookup`.' : undefined,
    repairs: [
      KEPT,
      open && step.terms.idempotency === 'none' ? UNDO_DID_NOTHING : overwrite,
      UNDONE,
      { action: 'retry', meaning: 'the change has been reverted: compare again' },
    ],
  };
}

export function undoFailed(step: Step): Trouble {
  const undo = step.undo ?? step;
  const how =
    undo.attempts.at(-1)?.outcome === 'refused'
      ? 'was refused'
      : `failed in ${plural(thisRound(undo).length, 'attempt')}`;
  return {
    cause: 'undo-failed',
    ...about(step, 'undo'),
    discrepancy: `The undo of ${step.tool} ${how}: ${lastAnswer(undo)}. The effect ${step.inDoubt || undoFoundNothing(step) ? 'may be' : 'is still'} there.`,
    repairs: [{ action: 'retry', meaning: 'you have fixed the cause: send the undo again' }, UNDONE, KEPT],
  };
}

export function notVerified(step: Step): Trouble {
  const undo = step.undo ?? step;
  const check = latestChecks(undo).at(-1);
  const state =
    check?.found === undefined ? undefined : `the state is ${excerpt(check.found)}, not ${stateIn(step, step.before)}`;
  const failed = check?.answer === 'absent' || check?.answer === 'changed';
  const but = failed ? (check.message ?? state) : `it could not be verified: ${check?.message}`;
  const repairs: Repair[] = [
    { action: 'retry', meaning: 'verify again, and resend only where that is safe' },
    UNDONE,
    KEPT,
  ];
  return {
    cause: 'undo-failed',
    ...about(step, 'undo'),
    discrepancy: `The provider acknowledged the undo of ${step.tool} at ${acknowledged(undo).at(-1)?.endedAt}, but ${but}.`,
    ...(state && { expected: step.before, found: check?.found }),
    repairs: [...repairs, UNDO_DID_NOTHING],
  };
}

function forced({ undo }: Step, meaning: string): Repair {
  return { action: 'undo', force: true, meaning: undo && metChange(undo) ? `${meaning}, over any change` : meaning };
}

export function resultLost(step: Step, why = step.resultLost): Trouble {
  return {
    cause: 'undo-failed',
    ...about(step, 'undo'),
    discrepancy: `${step.tool} happened, but its undo may need its result, and ${why}. The undo was not sent.`,
    advice: step.resultLost && 'Return only the JSON that the undo and later steps need.',
    repairs: [
      {
        action: 'resolve',
        as: 'happened',
        takesResult: true,
        meaning: 'give the result, or null if it has none: the undo runs with it',
      },
      forced(step, 'run the undo without a result'),
      UNDONE,
      KEPT,
    ],
  };
}

export function undoExpired(step: Step, closedAt: Time): Trouble {
  return {
    cause: 'undo-expired',
    ...about(step, 'undo'),
    discrepancy: `The undo window of ${step.tool} closed at ${closedAt}. The effect ${step.inDoubt ? 'may be' : 'is still'} there.`,
    repairs: [UNDONE, KEPT, forced(step, 'send the undo all the same')],
  };
}

const KEEP_ALL: Repair = { action: 'resolve', as: 'kept', meaning: 'stop here, and keep what was done' };
const UNDO_ALL: Repair = { action: 'undo', meaning: 'undo all that can be undone' };

/** `step` is where the plan stopped; `past` is the step that cannot be taken back. */
export function pastPointOfNoReturn(saga: Ledger, stop: Stop, step: Step | undefined, past: Step): Trouble {
  const repairs: Repair[] = [];
  if (!step || ['pending', 'failed', 'rejected'].includes(step.state)) {
    repairs.push({ action: 'retry', meaning: step ? `try ${step.id} again, and carry on` : 'let the saga complete' });
  }
  if (step) repairs.push({ action: 'resolve', as: 'skipped', meaning: `carry on with the step after ${step.id}` });
  return {
    cause: 'past-point-of-no-return',
    ...about(step ?? past, 'call'),
    discrepancy: `${stop.reason}. ${past.id} (${past.tool}) cannot be taken back, so the saga does not unwind by itself.`,
    repairs: [...(saga.live ? [] : repairs), KEEP_ALL, UNDO_ALL],
  };
}

/** In a live saga, where it holds up only the calls on its own resources. */
export function brokenForGood(step: Step): Trouble {
  return {
    cause: 'past-point-of-no-return',
    ...about(step, 'call'),
    discrepancy: `${step.tool} happened and cannot be taken back, but ${step.reason}.`,
    repairs: [{ ...KEPT, meaning: 'you have dealt with it: leave it as it is' }, UNDONE],
  };
}

export function wasReset(): Trouble {
  return {
    cause: 'reset',
    discrepancy:
      'The workflow was reset in Temporal, which would repeat calls and reuse old approvals. It has made no call since; this is the ledger of the run that the reset replaced.',
    repairs: [{ ...KEEP_ALL, meaning: 'close it, and keep what was done' }, UNDO_ALL],
  };
}

// Why a saga does not take a command, or a live saga a request.
import { clip } from '../common/text.js';
import type { Decision, Gate, Repair, Resolution, Status, Stop, Stuck } from '../ledger/ledger.js';
import { type Coded, renderer, type Texts } from './coded.js';
import { listSteps } from './phrases.js';

type OfGate = { gate: Gate };
type OfStatus = { status: Status };
type OfStuck = { stuck: Stuck };

const GATE_ENDINGS: Partial<Record<Decision['action'], string>> = {
  approve: 'was already approved',
  reject: 'was already rejected',
  confirm: 'was already confirmed',
  decline: 'was already declined',
  expire: 'has expired',
};

const ending = (last: Decision): string =>
  last.edited ? 'was closed when its arguments were edited' : (GATE_ENDINGS[last.action] ?? 'was withdrawn');

const staysOpen = ({ code }: Gate, why: string): string => `gate ${code} stays open, because ${why}`;

const REFUSALS = {
  'placeholder-name': '"NAME" only shows where a name goes; give your own',

  'gate-not-open': ({ gate, last, others }: { gate: string; last?: Decision; others: boolean }) => {
    const what = last ? `gate ${gate} ${ending(last)}` : `there is no gate ${gate}`;
    return `${what}; ${others ? 'read the open gate with `takeback show`' : 'no gate is open'}`;
  },
  'gate-terminated': 'its workflow was terminated; `takeback undo` unwinds what it had done',
  'gate-expired': ({ gate }: OfGate) => `gate ${gate.code} expired at ${gate.deadline}`,
  'gate-of-user': ({ gate }: OfGate) => `gate ${gate.code} belongs to the end user, and takes confirm or decline`,
  'gate-of-operators': ({ gate }: OfGate) => `gate ${gate.code} belongs to operators, and takes approve or reject`,
  'name-needed': ({ gate }: OfGate) =>
    `gate ${gate.code} takes ${gate.needs} different people, so send a name: {"by": "NAME"}`,
  'same-approver': ({ gate, by }: OfGate & { by: string }) =>
    `${by} has already approved gate ${gate.code}, and it takes a different person`,

  'edit-refused': ({ gate, why }: OfGate & { why: string }) =>
    staysOpen(gate, `the new arguments are refused: ${why.replace(/\.$/, '')}`),
  'edit-not-checked': ({ gate, why = 'no answer' }: OfGate & { why?: string }) =>
    staysOpen(gate, `the new arguments could not be checked (${why}); try again`),
  'edit-not-understood': ({ gate }: OfGate) =>
    staysOpen(gate, "the tool's worker is too old to take new arguments; upgrade it"),
  'edit-of-undo': ({ gate }: OfGate) =>
    staysOpen(gate, 'it holds an undo, which takes no new arguments; approve or reject it as it is'),
  'edit-after-send': ({ gate }: OfGate) =>
    staysOpen(
      gate,
      'the provider has already seen this call with its present arguments; approve or reject it as it is',
    ),
  'too-many-edits': ({ gate, count }: OfGate & { count: number }) =>
    staysOpen(gate, `the call has been edited ${count} times; approve or reject it as it is`),

  'cancel-ended': ({ status }: OfStatus) =>
    `the saga has ended as ${status}; \`takeback undo\` takes back what remains`,
  'pause-ended': ({ status }: OfStatus) => `the saga has ended as ${status}`,
  'pause-unwinding': 'it is being unwound, and a pause never holds an undo',
  'not-paused': ({ status }: OfStatus) => `the saga is ${status}, not paused`,

  'not-stuck': ({ status }: OfStatus) => `the saga is ${status}, not stuck`,
  'stuck-elsewhere': ({ stuck, step }: OfStuck & { step: string }) =>
    `the saga is stuck on ${stuck.step ?? 'no step'}, not on ${step}; read it again with \`takeback show\``,
  'repair-not-offered': ({ stuck }: OfStuck) => {
    const repairs = stuck.repairs.map(({ action, as, force }) =>
      [action, as && `--as ${as}`, force && '--force'].filter(Boolean).join(' '),
    );
    return `that does not apply to this ${stuck.cause}; choose from: ${repairs.join(', ')}`;
  },
  'result-not-taken': 'a result goes only with "happened" or "partly"',
  'part-needed': "give what was done as the result, in the shape of the call's own",
  'result-needed': 'give the result',

  'already-resolved': ({ step, said, by }: { step: string; said: Resolution; by?: string }) =>
    `${step} is not stuck: ${by} has already resolved it as ${said}. If that was wrong, add \`--step ${step} --corrects ${said}\``,
  'correction-needs-step': 'name the step that it corrects',
  'nothing-to-correct': ({ step }: { step: string }) =>
    `${step} has no resolve that can be corrected now: it was never resolved, it has been run or undone since, or work on it is under way`,
  'corrects-other': ({ step, said, by }: { step: string; said: Resolution; by?: string }) =>
    `the last word on ${step} is "${said}", from ${by}; read it again with \`takeback show\``,
  'correction-changes-nothing': ({ step }: { step: string }) => `the ledger already says that of ${step}`,
  'correction-not-offered': ({ step, repairs }: { step: string; repairs: Repair[] }) =>
    `that does not apply to ${step}; choose from: ${repairs.map(({ as, meaning }) => `--as ${as} (${meaning})`).join(', ')}`,
  'result-known': ({ step }: { step: string }) => `the result of ${step} came from its tool, and cannot be replaced`,

  'plan-invalid': 'the plan was invalid, so nothing ran',
  'no-such-step': ({ to, ids }: { to: string; ids: string[] }) =>
    `there is no step ${to}; the steps are ${listSteps(ids)}`,
  'unwind-stuck': ({ stuck }: OfStuck) =>
    `the unwind is already under way, and stuck on ${stuck.step}; \`takeback show\` gives the ways on`,
  'force-too-early': 'an unwind is under way; force an undo once it is stuck, and you have seen why',

  'not-live': 'it is not a live saga',
  'close-plan': 'only a live saga is closed; a plan is cancelled',
  'open-abandoned': 'it was terminated with effects outstanding; `takeback undo` unwinds it, or use a new id',
  stopping: ({ stop }: { stop: Stop }) => `it is being stopped (${stop.reason})`,
  stopped: ({ stop }: { stop: Stop }) => `it has been stopped (${stop.reason})`,
  closed: 'it is closed; open it again first',
  'closed-idle': 'it closed for being idle; open it again first',
  'other-owner': 'it belongs to another agent or user',
  'too-many-waiting': ({ count }: { count: number }) =>
    `${count} of its calls are still waiting; let some finish first`,
  'no-such-branch': ({ id }: { id: string }) => `it holds no branch ${id} that can take this; open a child again first`,
  'not-in-branch': ({ what }: { what: string }) => `it has no ${what}`,
  'only-root': ({ root }: { root: string }) => `that is for the whole conversation; give its id, ${root}`,
  'branch-name': 'a name has 1 to 200 characters, and no "~"',
  'name-in-use': ({ name }: { name: string }) =>
    `the name ${name} belongs to another branch or agent; choose a new one`,
  'context-changed': ({ field }: { field: string }) =>
    `a child or a nested saga cannot change context.${clip(field, 60)}, which its parent has; give its own value another name`,
  'too-deep': ({ count }: { count: number }) => `branches can be nested ${count} deep at most`,
  'not-set-aside': ({ id }: { id: string }) => `${id} is not a step at whose conflict the user's undo has stopped`,
  'note-too-long': 'the note is too long',
  'already-taken': ({ id, state }: { id: string; state?: string }) =>
    `it was already taken as ${id}${state ? `, which ended ${state}` : ''}`,
} satisfies Texts;

export type Refusal = Coded<typeof REFUSALS>;
export const refusalText = renderer(REFUSALS);

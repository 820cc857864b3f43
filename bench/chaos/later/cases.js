// Each saga's plan and its one fault, from the seed alone.
import { randomFrom } from '../scenarios.js';

export const KILL = 'worker SIGKILL';
export const KILL_ALL = 'SIGKILL of every takeback worker';
export const KILL_PLAIN = 'plain worker SIGKILL';
export const FREEZE_PLAIN = 'plain worker SIGSTOP';
export const EDIT = 'answer lost, then an edit';
const PROCESS_FAULTS = [KILL, KILL_ALL, KILL_PLAIN, FREEZE_PLAIN];

const [BEFORE, AFTER] = ['500 before commit', '500 after commit'];
const UNANSWERED = [BEFORE, AFTER, 'timeout after commit'];
const WEBHOOKS = ['webhook early', 'webhook twice', 'webhook late', 'webhook lost', 'job fails'];

/** For each tool, the faults of its call and of its undo, of its call alone, and of its undo alone. */
const FAULTS = {
  webhook: { both: [...WEBHOOKS, BEFORE, AFTER], call: ['cancel', 'terminate', KILL_ALL], undo: ['terminate', KILL] },
  polled: { both: ['webhook early', 'webhook lost', 'job fails', BEFORE, AFTER], call: ['cancel', 'terminate'] },
  taskToken: { both: ['webhook early', 'webhook twice', AFTER], call: ['cancel'] },
  restJob: { both: [BEFORE, AFTER], call: ['cancel', 'terminate'] },
  activityKeys: {
    both: [BEFORE, AFTER, 'slow answer', 'asynchronous completion'],
    call: ['job fails', 'cancel', KILL_PLAIN],
    undo: [FREEZE_PLAIN],
  },
  activityLookup: { both: [BEFORE, AFTER], call: ['terminate', FREEZE_PLAIN], undo: [KILL_PLAIN] },
  activityNeither: { both: [AFTER, 'slow answer'], call: [KILL_PLAIN, KILL_ALL] },
  batch: { both: ['stops halfway', 'stops twice', BEFORE, AFTER], call: ['rest refused', 'cancel', KILL] },
  batchKeys: { both: ['stops halfway'] },
  batchNotResumable: { call: ['stops halfway'] },
  batchNoLookup: { both: ['stops halfway'] },
  perCall: { both: [BEFORE, AFTER, 'late commit'] },
  slowRead: { both: [AFTER], call: [BEFORE] },
  refund409: { both: UNANSWERED, call: ['done by someone else'] },
  upsert: { both: UNANSWERED, call: [EDIT, KILL] },
};
export const TOOLS = Object.keys(FAULTS);

export const CASES = Object.entries(FAULTS).flatMap(([tool, { both = [], call = [], undo = [] }]) =>
  [
    ...[...both, ...call].map((fault) => ({ tool, op: 'call', fault })),
    ...[...both, ...undo].map((fault) => ({ tool, op: 'undo', fault })),
  ].flatMap((each) => (tool === 'perCall' ? ['keyed', 'slow'].map((mode) => ({ ...each, mode })) : each)),
);

/** After one of these on its call, a saga unwinds whatever its plan was. */
const STOPS = ['job fails', 'cancel', 'terminate', 'rest refused', 'done by someone else'];
const NEIGHBOURS = ['webhook', 'polled', 'activityKeys', 'batch', 'perCall', 'refund409', 'upsert'];

function scenarioOf(seed, index, { tool, op, fault, mode }) {
  const { pick, chance } = randomFrom(`${seed}/later/${index}`);
  const stops = op === 'call' && (STOPS.includes(fault) || tool === 'batchNotResumable');
  // The undo of a completed saga runs in another workflow than the one that the harness terminates.
  const unwinds = fault === 'terminate' ? ['declined'] : ['declined', 'undo'];
  const endings = op === 'undo' ? unwinds : ['plain', ...unwinds];
  // A slow read in both directions would take most of the run.
  const ending = stops || (tool === 'slowRead' && op === 'call') ? 'plain' : pick(endings);
  const expires = tool === 'webhook' && (fault === 'webhook late' || fault === 'webhook lost');
  const steps = [{ id: 'main', tool, args: { mode, expires: expires ? op : undefined } }];
  if (chance(0.5)) steps.unshift({ id: 'first', tool: pick(NEIGHBOURS), args: {} });
  const parallel = steps.length > 1 && !STOPS.includes(fault) && chance(0.3);
  if (ending === 'declined') steps.push({ id: 'last', tool: 'declined', args: {} });
  const planned = stops || ending !== 'plain' ? 'undone' : 'completed';
  return { id: `later-${index}`, tool, op, fault, mode, steps, parallel, ending, planned };
}

/** Every case once, and then those that are quick and disturb no other saga, up to an eighth of `sagas`. */
export function laterScenariosOf(seed, sagas) {
  const { next } = randomFrom(`${seed}/later`);
  const strikes = CASES.filter(({ fault }) => PROCESS_FAULTS.includes(fault));
  const slow = CASES.filter(({ tool }) => tool === 'slowRead');
  const quick = CASES.filter((each) => !strikes.includes(each) && !slow.includes(each));
  const length = Math.max(CASES.length, Math.round(sagas / 8)) - strikes.length - slow.length;
  const placed = [
    ...slow.map((each) => [0, each]),
    // Spread over the first half, so that each strikes other sagas, and none holds up the end.
    ...strikes.map((each, index) => [((index + 1) / strikes.length) * 0.5, each]),
    ...Array.from({ length }, (_, index) => [next(), quick[index % quick.length]]),
  ];
  return placed.sort(([a], [b]) => a - b).map(([, each], index) => scenarioOf(seed, index, each));
}

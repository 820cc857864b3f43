// Each saga's plan and faults, from the seed alone, so that every engine meets the same ones.
import { createHash } from 'node:crypto';
import { KINDS } from './terms.js';

export const REDIRECT = 'redirect to a port that is down';
export const ACCEPTED = '202, applied later';
export const HIDDEN = '404 for a ticket that exists';
export const BLOCK = 'tool blocks the event loop';
export const OUT_OF_ORDER = 'undo before a later saga';
export const PUT_BACK = 'undo after another saga put the state back';

export const TRANSIENT = [
  'timeout before commit',
  'timeout after commit',
  'late commit',
  '500 before commit',
  '500 after commit',
  'duplicate delivery',
  'rate limit',
  'outage',
  REDIRECT,
  ACCEPTED,
];
export const EDIT = 'third-party edit';
export const INTERVENTIONS = ['cancel', 'terminate', 'reset'];

const WORKER_FAULTS = [
  { fault: 'worker SIGKILL', signal: 'SIGKILL', op: 'call' },
  { fault: 'worker SIGSTOP during the unwind', signal: 'SIGSTOP', op: 'undo', duration: 7000 },
  { fault: 'worker SIGKILL during the unwind', signal: 'SIGKILL', op: 'undo' },
  // Longer than an attempt can stay open, so the worker wakes after its work has been settled without it.
  { fault: 'worker SIGSTOP', signal: 'SIGSTOP', op: 'call', duration: 15_000 },
];
const SERVER_FAULT = { fault: 'server SIGKILL', op: 'call' };
// Longer than the heartbeat timeout, so Temporal gives up on every call that the worker holds.
const BLOCKING = { fault: BLOCK, op: 'call', duration: 8000 };
const PROCESS_FAULTS = [...WORKER_FAULTS, SERVER_FAULT, BLOCKING, ...WORKER_FAULTS, BLOCKING];

export const FAULTS = [
  ...TRANSIENT,
  EDIT,
  HIDDEN,
  OUT_OF_ORDER,
  PUT_BACK,
  BLOCK,
  ...[...WORKER_FAULTS, SERVER_FAULT].map(({ fault }) => fault).sort(),
  ...INTERVENTIONS,
];

/** The first sagas of a run carry these, once for each kind of tool, so that a short run leaves nothing out. */
const OPENING = [
  ...TRANSIENT.map((fault) => ({ first: fault === REDIRECT ? 'payment' : 'charge', fault })),
  { first: 'payment', undoFault: REDIRECT, ending: 'refused' },
  { first: 'record', fault: ACCEPTED, undoFault: ACCEPTED, ending: 'refused' },
  { first: 'payment', fault: ACCEPTED, undoFault: ACCEPTED, ending: 'refused' },
  { first: 'ticket', fault: ACCEPTED, undoFault: ACCEPTED, ending: 'refused' },
  ...[0, 1].map((hiddenAfterReads) => ({ first: 'ticket', fault: HIDDEN, hiddenAfterReads, ending: 'refused' })),
  { first: 'record', fault: EDIT, ending: 'refused' },
  ...INTERVENTIONS.map((action) => ({ intervention: { action, step: 's1', op: 'call' } })),
  { ending: 'approved', intervention: { action: 'reset', op: 'rest' } },
];
const FIRST_ALONE = OPENING.length * KINDS.length;
const FIRST_SHARED = FIRST_ALONE + KINDS.length;

/**
 * What three sagas write to one record, in turn. No two write the same value, since no client can tell such writes
 * apart. The first group of a run has the first list, and `FIRST_UNDO_ORDER`.
 */
const SHARED_VALUES = [
  ['a', 'original', 'c'],
  ['a', 'b', 'original'],
  ['a', 'b', 'c'],
];
const FIRST_UNDO_ORDER = [1, 2, 0];
/** One group for each kind of tool. */
const SHARED_BLOCK = FIRST_UNDO_ORDER.length * KINDS.length;
export const FEWEST_SAGAS = FIRST_SHARED + SHARED_BLOCK;

export function randomFrom(text) {
  let draws = 0;
  const next = () => createHash('sha256').update(`${text}/${draws++}`).digest().readUInt32BE() / 2 ** 32;
  return { next, chance: (p) => next() < p, pick: (list) => list[Math.floor(next() * list.length)] };
}

function planOf(id, index, kind, forced, { pick, chance }) {
  const steps = [];
  const add = (effect, more) => {
    const step = `s${steps.length + 1}`;
    // Sagas that start close together share an item of stock. Every other resource has one saga.
    const resource = effect === 'stock' ? `stock-${kind}-${Math.floor(index / 15)}` : `${effect}-${id}-${step}`;
    steps.push({ id: step, effect, args: { resource, value: `${id}/${step}`, ...more } });
  };
  const effects = ['charge', 'payment', 'record', 'record', 'stock', 'ticket'];
  add(forced.first ?? pick(effects));
  for (let more = 0; more < 2 && chance(0.45); more++) add(pick(effects));

  const ending = forced.ending ?? pick(['plain', 'plain', 'refused', 'refused', 'approved', 'approved', 'rejected']);
  if (ending === 'refused') add('charge', { declined: true });
  // In every other plan of several steps, those so far form a parallel group.
  if (steps.length > 1 && index % 2 === 1 && !forced.inSequence) for (const { args } of steps) args.together = true;
  if (ending === 'approved' || ending === 'rejected') add('mail');
  if (ending === 'approved' && !forced.ending && chance(0.25)) add('charge', { declined: chance(0.4) });
  return { steps, approve: ending === 'approved' };
}

/** For each step's call and undo, the faults that its first requests meet, in order. */
function scriptOf(steps, { pick, chance }) {
  const script = {};
  for (const { id, effect } of steps) {
    for (const op of ['call', 'undo']) {
      const faults = (script[`${id} ${op}`] = []);
      if (effect === 'record' && chance(0.08)) faults.push(EDIT);
      if (effect === 'ticket' && op === 'call' && chance(0.2)) faults.push(HIDDEN);
      for (let n = 0; n < 3 && chance(0.2); n++) faults.push(pick(TRANSIENT));
    }
  }
  return script;
}

function interventionOf(steps, { pick, chance }) {
  if (!chance(0.15)) return undefined;
  const op = pick(['call', 'call', 'undo', 'gate', 'rest']);
  return { action: pick(INTERVENTIONS), op, step: pick(steps).id };
}

function processFaultOf(index, count) {
  const every = Math.min(Math.floor(count / 9), 50);
  if (index === 0 || index % every !== 0 || index > count - 3 * every) return undefined;
  const turn = index / every - 1;
  return { ...PROCESS_FAULTS[turn % PROCESS_FAULTS.length], onNeither: turn > 4 && turn % 4 === 3 };
}

/**
 * A few sagas run alone, and meet one fault. A SIGKILL times a takeover that waits behind nothing else. A tool that
 * blocks its worker still gets its answer, so even a `neither` saga must need no person.
 */
function faultAlone(index) {
  const place = (index % 600) - FIRST_ALONE;
  if (place === KINDS.indexOf('keys')) return { ...WORKER_FAULTS[0], onNeither: false };
  return place === KINDS.indexOf('neither') ? { ...BLOCKING, onNeither: true } : undefined;
}

/** One saga in ten is in a group that shares a record. Returns its plan, and its place in the order of undos. */
function sharedPlanOf(seed, index, kind) {
  const [block, place] = [Math.floor((index - FIRST_SHARED) / 90), (index - FIRST_SHARED) % 90];
  if (block < 0 || place >= SHARED_BLOCK) return undefined;
  const group = `shared-${kind}-${block}`;
  const member = Math.floor(place / KINDS.length);
  const value = (block === 0 ? SHARED_VALUES[0] : randomFrom(`${seed}/${group}`).pick(SHARED_VALUES))[member];
  const undoTurn = block === 0 ? FIRST_UNDO_ORDER.indexOf(member) : randomFrom(`${seed}/${group}/${member}`).next();
  return { group, undoTurn, steps: [{ id: 's1', effect: 'record', args: { resource: group, value, shared: true } }] };
}

export function scenariosOf(seed, count) {
  return Array.from({ length: count }, (_, index) => {
    const random = randomFrom(`${seed}/${index}`);
    const id = `saga-${index}`;
    const kind = KINDS[index % KINDS.length];
    const shared = sharedPlanOf(seed, index, kind);
    if (shared) {
      const faults = Object.entries(index < FEWEST_SAGAS ? {} : scriptOf(shared.steps, random));
      const script = Object.fromEntries(faults.map(([write, list]) => [write, list.filter((each) => each !== EDIT)]));
      return { id, kind, ...shared, script, processFault: processFaultOf(index, count), dice: random.next() };
    }
    const alone = faultAlone(index);
    const forced = alone
      ? { first: 'charge', ending: 'refused', inSequence: true }
      : OPENING[Math.floor(index / KINDS.length)];
    const { steps, approve } = planOf(id, index, kind, forced ?? {}, random);
    const script = scriptOf(steps, random);
    if (alone) return { id, kind, steps, approve, script: {}, processFault: alone, alone: true };
    if (forced?.fault || forced?.undoFault) script['s1 call'] = forced.fault ? [forced.fault] : [];
    if (forced?.undoFault) script['s1 undo'] = [forced.undoFault];
    const hiddenAfterReads = forced?.hiddenAfterReads ?? random.pick([0, 1]);
    const intervention = forced ? forced.intervention : interventionOf(steps, random);
    const processFault = processFaultOf(index, count);
    // `dice` settles what is left open: how late a commit is, when an edit comes, how far back a reset goes.
    return { id, kind, steps, approve, script, intervention, processFault, hiddenAfterReads, dice: random.next() };
  });
}

// Each saga's plan and faults, from the seed alone, so that every engine meets the same ones.
import { createHash } from 'node:crypto';
import { KINDS } from './terms.js';

const TRANSIENT = [
  'timeout before commit',
  'timeout after commit',
  'late commit',
  '500 before commit',
  '500 after commit',
  'duplicate delivery',
  'rate limit',
  'outage',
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
const PROCESS_FAULTS = [...WORKER_FAULTS, SERVER_FAULT, ...WORKER_FAULTS];

export const FAULTS = [
  ...TRANSIENT,
  EDIT,
  ...[...WORKER_FAULTS, SERVER_FAULT].map(({ fault }) => fault).sort(),
  ...INTERVENTIONS,
];

/** The first sagas of a run carry these, once for each kind of tool, so that a short run leaves nothing out. */
const OPENING = [
  ...TRANSIENT.map((fault) => ({ first: 'charge', fault })),
  { first: 'record', fault: EDIT, ending: 'refused' },
  ...INTERVENTIONS.map((action) => ({ intervention: { action, step: 's1', op: 'call' } })),
  { ending: 'approved', intervention: { action: 'reset', op: 'rest' } },
];
export const FEWEST_SAGAS = 45;

function randomFrom(text) {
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
  const effects = ['charge', 'charge', 'record', 'record', 'stock'];
  add(forced.first ?? pick(effects));
  for (let more = 0; more < 2 && chance(0.45); more++) add(pick(effects));

  const ending = forced.ending ?? pick(['plain', 'plain', 'refused', 'refused', 'approved', 'approved', 'rejected']);
  if (ending === 'refused') add('charge', { declined: true });
  // In every other plan of several steps, those so far form a parallel group.
  if (steps.length > 1 && index % 2 === 1) for (const { args } of steps) args.together = true;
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
  const every = Math.min(Math.floor(count / 8), 50);
  if (index === 0 || index % every !== 0 || index > count - 3 * every) return undefined;
  const turn = index / every - 1;
  return { ...PROCESS_FAULTS[turn % PROCESS_FAULTS.length], onNeither: turn > 4 && turn % 4 === 3 };
}

/** A few sagas run alone and meet one worker SIGKILL, to time a takeover that waits behind nothing else. */
function runsAlone(index) {
  return index % 750 === OPENING.length * KINDS.length;
}

export function scenariosOf(seed, count) {
  return Array.from({ length: count }, (_, index) => {
    const random = randomFrom(`${seed}/${index}`);
    const id = `saga-${index}`;
    const kind = KINDS[index % KINDS.length];
    const forced = OPENING[Math.floor(index / KINDS.length)];
    const { steps, approve } = planOf(id, index, kind, forced ?? {}, random);
    const script = scriptOf(steps, random);
    if (forced?.fault) script['s1 call'] = [forced.fault];
    if (runsAlone(index)) {
      const processFault = { ...WORKER_FAULTS[0], onNeither: false };
      return { id, kind, steps, approve, script: {}, processFault, alone: true };
    }
    const intervention = forced ? forced.intervention : interventionOf(steps, random);
    const processFault = processFaultOf(index, count);
    // `dice` settles what is left open: how late a commit is, when an edit comes, how far back a reset goes.
    return { id, kind, steps, approve, script, intervention, processFault, dice: random.next() };
  });
}

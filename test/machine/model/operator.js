// The people around a saga. They can see the world, and what they tell the saga is true of it.
import { GATE_TIMEOUT } from './tools.js';

/** Each row is one person, as they might type their name. */
const PEOPLE = [
  ['Ana', ' ana', 'Ａｎａ', 'A\u200bna'],
  ['Ben', 'BEN '],
];
const SIGNED = { by: 'Cy', reason: 'checked' };

function approve(run, person, spelling = 0) {
  const gate = run.ledger.gates[0].code;
  run.referee.approved(gate, person);
  run.command({ action: 'approve', gate, by: PEOPLE[person][spelling % PEOPLE[person].length] });
}

/** Commands that must count for nothing: malformed, early, or for a gate that has closed. */
function noise({ ledger, referee }, n) {
  const gate = ledger.gates[0]?.code ?? 'AAAAAA';
  const closed = [...referee.gates.keys()].findLast((code) => code !== gate) ?? 'BBBBBB';
  return [
    42,
    null,
    { action: 'approve', by: 'Ana' },
    { action: 'approve', gate, by: 'Ana', approved: false },
    { action: 'approve', gate: [gate], by: 'Ana' },
    { action: 'approve', gate, by: 7 },
    { action: 'approve', gate: 'CCCCCC', by: 'Ana' },
    { action: 'approve', gate: closed, by: 'Ben' },
    { action: 'reject', gate: closed, by: 'Ben' },
    { action: 'resolve', as: 'happened' },
    { action: 'retry', step: 'elsewhere' },
    { action: 'undo', to: 'elsewhere', ...SIGNED },
  ][n];
}

export function commandFor({ action, as, force, takesResult }, { step }) {
  return { action, as, force, result: takesResult && { id: `${step}-receipt` }, ...SIGNED };
}

/** What the person must do in the world before a repair is true, or nothing if it cannot be. */
function groundsFor({ action, as }, { cause, on, step }, run) {
  const { world } = run;
  const target = world.target(step);
  const nothing = () => {};
  const recall = (kind) => () => run.recall(target, kind);
  if (as === 'undone') {
    return () => {
      run.recall(target);
      world.undoByHand(target);
    };
  }
  if (cause === 'past-point-of-no-return' || cause === 'reset' || action === 'undo' || as === 'kept') return nothing;
  if (action === 'retry') {
    const values = world.cells[target.cell];
    const reverts = cause === 'conflict' && target.stands && values?.at(-1).startsWith('edit');
    return reverts ? () => values.push(target.id) : nothing;
  }
  if (as === 'happened') return target.calls > 0 && nothing;
  if (on === 'undo') return target.undos === 0 && target.stands && recall('undo');
  return target.calls === 0 && recall('run');
}

/** `n` picks among the truthful repairs; `choose` names one; with neither, the person wants the saga over with. */
function repair(run, { n, choose }) {
  const { stuck } = run.ledger;
  const truthful = stuck.repairs.filter((each) => groundsFor(each, stuck, run));
  const named = (name) => truthful.find(({ action, as }) => (as ?? action) === name);
  const chosen = choose
    ? named(choose)
    : n === undefined
      ? (named('undone') ?? named('undo'))
      : truthful[n % truthful.length];
  groundsFor(chosen, stuck, run)();
  run.seen.add(`repair ${stuck.cause}: ${chosen.as ?? chosen.action}`);
  run.command(commandFor(chosen, stuck));
}

export async function act(run, event) {
  const { kind, n = 0, force } = event;
  const { world, ledger } = run;
  const [gate] = ledger.gates;
  switch (kind) {
    case 'approve':
      return approve(run, gate.approvals.length % PEOPLE.length);
    case 'same-person':
      return approve(run, 0, n);
    case 'reject':
      return run.command({ action: 'reject', gate: gate.code, ...SIGNED });
    case 'late':
      // After an outage, Temporal hands over the signal before the timer.
      await run.pass(Date.parse(gate.openedAt) + GATE_TIMEOUT + n - world.now);
      return approve(run, gate.approvals.length % PEOPLE.length);
    case 'silence':
      return run.pass(GATE_TIMEOUT);
    case 'preview':
      return void world.target(gate.step).preview++;
    case 'noise':
      return run.referee.mustRefuse(run.command(noise(run, n)));
    case 'repair':
      return repair(run, event);
    case 'cancel':
    case 'pause':
    case 'resume':
      return run.command({ action: kind, ...SIGNED });
    case 'undo':
      return run.command({ action: 'undo', to: n % 2 ? world.targets[n >> 2]?.id : event.to, force, ...SIGNED });
    case 'edit':
      return world.edit(n < 9 ? 'x' : 'y');
    case 'outage':
      return run.pass(2 ** n * 100);
    case 'terminate':
    case 'reset':
      return run.cutOff(kind);
  }
}

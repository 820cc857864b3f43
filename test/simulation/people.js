// The people and agents around a saga. They can see the world, and what they tell the saga is true of it, unless the judge is told of a mistake.
import { hasEnded, waitsForPerson } from '../../dist/contract/ledger/ledger.js';
import { hold } from './judge/violation.js';
import { isQuiet, prepareCorrection, resultFor, wrongRepairs } from './mistakes.js';
import { argsOf, FORBIDDEN, GATE_TIMEOUT } from './tools.js';

/** Each row is one person, as they might type their name. */
const PEOPLE = [
  ['Ana', ' ana', 'Ａｎａ', 'A\u200bna'],
  ['Ben', 'BEN '],
];
export const SIGNED = { by: 'Cy', reason: 'checked' };
/** The sender of every command that must count for nothing. */
export const NOBODY = 'Nobody';
export const THINKING = [1, 10, 500, 4000, 15_000];

/** The first person who has not approved at this gate. */
const nextPerson = ({ approvals }) => Number(approvals.some((name) => !/ben/i.test(name)));

function approval(saga, gate, person = nextPerson(gate), spelling = 0) {
  saga.judge.approved(gate.code, person);
  const by = PEOPLE[person][spelling % PEOPLE[person].length];
  return { action: gate.kind === 'confirm' ? 'confirm' : 'approve', gate: gate.code, by };
}

/** Approves with other arguments. Some do not fit the tool or its guard, and must count for nothing. */
async function editCall(saga, gate, n) {
  const target = saga.target(gate.step);
  const edit = { action: 'approve', gate: gate.code, args: argsOf(target, `${target.name} edited at ${gate.code}`) };
  if (gate.kind !== 'call' || n < 3) {
    const args = gate.kind === 'call' ? argsOf(target, n === 0 || target.spec.plain ? 7 : FORBIDDEN) : edit.args;
    return hold('approved', !(await saga.command({ ...edit, args, by: NOBODY })), 'a bad edit counted');
  }
  const person = n % PEOPLE.length;
  return order(saga, { ...edit, by: PEOPLE[person][0] }, { person, preview: target.preview });
}

/** Commands that are malformed, early, or for a gate that has closed. */
async function noise(saga, n, asSignal) {
  const { gates } = saga.ledger;
  const gate = gates[0]?.code ?? 'AAAAAA';
  const closed = [...saga.judge.gates.keys()].findLast((code) => !gates.some((open) => open.code === code)) ?? 'BBBBBB';
  const by = NOBODY;
  const data = [
    42,
    null,
    { action: 'approve', by },
    { action: 'approve', gate, by, approved: false },
    { action: 'approve', gate: [gate], by },
    { action: 'approve', gate, by: 7 },
    { action: 'approve', gate: 'CCCCCC', by },
    { action: 'approve', gate: closed, by },
    { action: 'reject', gate: closed, by },
    { action: 'resolve', as: 'happened' },
    { action: 'retry', step: 'elsewhere', by },
    { action: 'undo', to: 'elsewhere', by },
  ][n];
  if (asSignal) saga.signal(data?.action ?? 'approve', data);
  else hold('approved', !(await saga.command(data)), 'a malformed, early or repeated command counted');
}

export function commandFor({ action, as, force, takesResult }, { step, on }, saga) {
  const aimed = action !== 'undo' || on === 'undo' ? step : undefined;
  return { action, as, force, step: aimed, result: takesResult && resultFor(saga.target(step), as, on), ...SIGNED };
}

/** What the person must do in the world before a repair is true, or nothing if it cannot be. */
function groundsFor({ action, as }, { cause, on, step }, saga) {
  const { world } = saga.sim;
  const target = saga.target(step);
  const nothing = () => {};
  const recall = (kind) => isQuiet(target) && (() => world.recall(target, kind));
  if (as === 'undone') return isQuiet(target) && (() => world.undoByHand(target));
  if (cause === 'past-point-of-no-return' || cause === 'reset' || action === 'undo' || as === 'kept') return nothing;
  if (action === 'retry' && cause === 'undo-objected') return () => (target.shipped = saga.sim.random.oneIn(2));
  if (action === 'retry') {
    const reverts = cause === 'conflict' && target.stands && target.cell && world.stateOf(target).startsWith('edit');
    return reverts ? () => world.write(target.cell, target.value) : nothing;
  }
  if (as === 'happened')
    return target.calls > 0 && target.isWhole && !world.mayYet('run', target) && !target.byHand && nothing;
  const isTrue = as === 'partly' ? target.partDone(on) : target.hasDoneNoMore(on);
  return isTrue && recall(on === 'undo' ? 'undo' : 'run');
}

/** `n` picks among the truthful repairs, and `choose` names one. With neither, the person wants the saga over with. */
function repair(saga, { n, choose }) {
  const { stuck } = saga.ledger;
  const truthful = stuck.repairs.filter((each) => groundsFor(each, stuck, saga));
  const named = (name) => truthful.find(({ action, as }) => (as ?? action) === name);
  const chosen = choose
    ? named(choose)
    : n === undefined
      ? (named('undone') ?? named('undo') ?? named('kept'))
      : truthful[n % truthful.length];
  groundsFor(chosen, stuck, saga)();
  if (chosen.as === 'undone' || chosen.action === 'retry') saga.sim.isCalm = false;
  saga.sim.count(`repair: ${stuck.cause}, ${chosen.as ?? chosen.action}`);
  return order(saga, commandFor(chosen, stuck, saga));
}

/** Says something false of the stuck step, if it can. With `force`, the person notices soon. */
async function wrongRepair(saga, { n, force }) {
  const { sim, ledger } = saga;
  const wrong = wrongRepairs(saga);
  if (wrong.length === 0) return repair(saga, { n });
  sim.fault('wrong resolve');
  sim.world.recall(saga.target(ledger.stuck.step));
  await order(saga, commandFor(wrong[n % wrong.length], ledger.stuck, saga), {});
  if (force) await sim.sleep(sim.random.among(THINKING)).then(() => correct(saga, sim.random.below(12)));
}

async function correct(saga, n) {
  const command = prepareCorrection(saga, n);
  if (!command) return;
  saga.sim.isCalm = false;
  await order(saga, { ...command, ...SIGNED }, {});
  // A saga that has ended takes nothing back by itself.
  if (command.as === 'happened' && n % 2 && hasEnded(saga.ledger.status))
    await order(saga, { action: 'undo', ...SIGNED });
}

/** Sends an operator's command, and tells the judge what its sender saw. With `known`, the judge follows its decision. */
export function order(saga, command, known) {
  return saga.command(saga.judge.ordered(command, known));
}

export async function act(saga, event) {
  const { kind, n = 0, force } = event;
  const { sim, ledger } = saga;
  const gate = ledger.gates[n % ledger.gates.length];
  switch (kind) {
    case 'approve':
      return saga.command(approval(saga, gate));
    case 'same-person':
      return saga.command(approval(saga, gate, 0, n));
    case 'edit-call':
      return editCall(saga, gate, n);
    case 'reject':
      return saga.command({ action: gate.kind === 'confirm' ? 'decline' : 'reject', gate: gate.code, ...SIGNED });
    case 'late': {
      // After an outage, the answer and the gate's timer reach the workflow together.
      const left = Date.parse(gate.openedAt) + GATE_TIMEOUT + n - sim.now;
      sim.outage(Math.max(left, 0) + 10);
      await sim.sleep(left);
      return saga.command(approval(saga, gate));
    }
    case 'silence':
      return sim.sleep(GATE_TIMEOUT);
    case 'preview':
      sim.fault('preview changes', gate.tool);
      return void saga.target(gate.step).preview++;
    case 'noise':
      return noise(saga, n, force);
    case 'repair':
      return repair(saga, event);
    case 'wrong-repair':
      return wrongRepair(saga, event);
    case 'correct':
      return correct(saga, n);
    case 'cancel':
    case 'pause':
      sim.count(`command: ${kind}`);
      if (!force) return order(saga, { action: kind, ...SIGNED });
      // A signal has no reply, so people send it twice.
      return [1, 2].forEach(() => saga.signal(kind, SIGNED));
    case 'resume':
      return order(saga, { action: kind, ...SIGNED });
    case 'undo': {
      sim.count('command: undo');
      const to = n % 2 ? saga.targets[n >> 2]?.id : event.to;
      return order(saga, { action: 'undo', to, force, ...SIGNED });
    }
    case 'edit':
      sim.fault('edit');
      return sim.world.edit(n < 9 ? 'x' : 'y');
    case 'outage':
      return sim.outage(2 ** n * 100);
    case 'wait':
      return sim.sleep(2 ** n * 100);
    case 'terminate':
      return saga.terminate();
    case 'reset':
      return saga.reset(n / 11, force);
  }
}

/** The agent of a live saga. It does not always wait for one answer before it sends the next request. */
export async function converse(saga) {
  const { sim, script } = saga;
  const answers = [];
  const send = async (request) => {
    if (!request) return;
    answers.push(saga.ask(request));
    await (sim.random.oneIn(3) ? sim.sleep(sim.random.among(THINKING)) : answers.at(-1));
  };
  for (const [number, { kind, n }] of script.requests.entries()) {
    const step = `step-${1 + (n % (saga.ledger.live?.calls || 1))}`;
    if (kind === 'call') await send(saga.nextCall());
    else if (kind === 'identical-call') await send(saga.nextCall(saga.requests.at(-1)?.likeness));
    else if (kind === 'resend') await send(saga.requests[n % saga.requests.length]);
    else if (kind === 'undo')
      await send({ ask: 'undo', select: [{}, {}, { step }, { to: step }, { all: true }][n % 5], digest: `u${number}` });
    else if (kind === 'continue-as-new') saga.continueAsNew();
    else if (kind === 'wait') await act(saga, { kind, n });
    else await saga.command({ action: kind });
    sim.count(`request: ${kind}`);
  }
  await Promise.all(answers);
}

/** Answers the saga whenever it waits for a person, until it has ended and `conversation` is over. */
export async function attend(saga, conversation) {
  const { sim } = saga;
  const { interruptions = [], answers = [], repairs = [], afterwards = [] } = saga.script;
  const [ownAnswers, ownRepairs, ownAfterwards] = [[...answers], [...repairs], [...afterwards]];
  const pending = [conversation];
  saga.onWrite = () => {
    for (const event of interruptions) {
      if (event.after !== saga.writes) continue;
      const done = sim.sleep(sim.latency('provider')).then(() => act(saga, event));
      pending.push(done.catch((error) => sim.fail(error)));
    }
  };
  // Whoever else is at work on the saga may open it again, so the operator stays until they have finished.
  let others = 0;
  const noticed = new Set();
  const needsPerson = ({ status }) => waitsForPerson(status) || saga.isClosed;
  for (let turns = 0; ; turns++) {
    hold('ends', turns < 300, `people cannot bring ${saga.id} to an end`);
    await saga.until(needsPerson);
    if (sim.scenario.jitter) await sim.sleep(sim.random.among(THINKING));
    const { status, stuck, gates } = saga.ledger;
    if (sim.clock.nextWork() === undefined && saga.head.caughtUp) saga.judge.atRest();
    if (stuck) await act(saga, ownRepairs.shift() ?? { kind: 'repair' });
    else if (gates.length > 0) await act(saga, ownAnswers.shift() ?? { kind: 'approve' });
    else if (status === 'paused') await act(saga, { kind: 'resume' });
    else if (!hasEnded(status) || !saga.isClosed) continue;
    else if (ownAfterwards.length > 0 || status === 'abandoned')
      await act(saga, ownAfterwards.shift() ?? { kind: 'undo' });
    else if (saga.targets.some((target) => target.misreported && !noticed.has(target) && noticed.add(target)))
      await correct(saga, sim.random.below(12));
    else if (others < pending.length) {
      const finished = await Promise.race([Promise.resolve(pending[others]).then(() => true), saga.nextWrite()]);
      if (finished) others++;
    } else break;
  }
  // A run that a reset made can still write. Nobody is left to answer for an interruption that this would set off.
  saga.onWrite = undefined;
}

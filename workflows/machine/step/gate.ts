// Gates: each opening has a new code, each approval is single use, and silence never approves.
import type { Decision, Gate, Ledger, Step } from '../../../contract/ledger.js';
import type { Command } from '../../../contract/messages.js';
import { redactWith } from '../../../contract/secrets.js';
import { personOf } from '../../../contract/text.js';
import { listSteps, keep, owed, pointOfNoReturn } from './effects.js';
import { type Env, type Move, setupOf, stepOf, stepsOf, timeOf } from './move.js';

/** Without the characters that are easily confused. */
const CODE_ALPHABET = 'ABCDEFGHJKMNPQRSTVWXYZ23456789';

export function gateOf(saga: Ledger, step: Step): Gate | undefined {
  return saga.gates.find((gate) => gate.step === step.id);
}

export function openGate(kind: Gate['kind'], saga: Ledger, step: Step, env: Env): Move {
  const { call } = step;
  if (!call) throw new Error(`Step ${step.id} was not prepared.`);
  const common = {
    code: Array.from({ length: 6 }, () => CODE_ALPHABET[Math.floor(env.random() * CODE_ALPHABET.length)]).join(''),
    tool: step.tool,
    kind,
    tier: call.tier,
    ...redactWith(
      { steps: stepsOf(saga), context: saga.context },
      { step: step.id, args: call.shownArgs ?? step.args, resources: call.resources },
    ),
    approvals: [],
    roles: kind === 'confirm' ? undefined : step.terms.roles,
    owner: step.terms.owner,
    openedAt: timeOf(env.now),
    deadline: timeOf(env.now + setupOf(saga).gateTimeout),
  };
  if (kind === 'undo') {
    const summary = call.undoSummary ?? `Undo: ${call.summary}`;
    const onRejection = 'A rejection keeps this effect, and the unwind goes on.';
    saga.gates.push({
      ...common,
      summary,
      why: 'its undo needs approval',
      guards: [],
      needs: 1,
      rejectionUndoes: [],
      onRejection,
    });
  } else {
    const { summary, guards, preview } = call;
    const needs = (kind === 'call' && call.needs) || { approvals: 1, why: 'the user must confirm it' };
    const changed = (kind === 'call' ? step.approval : step.confirmation) && 'it changed after it was approved';
    const repeats = step.live?.repeats && `it repeats ${step.live.repeats}, which was already done`;
    const why = [needs.why, changed, repeats].filter(Boolean).join(', and ');
    saga.gates.push({
      ...common,
      summary,
      why,
      ...(changed && { reopened: true }),
      guards,
      preview,
      needs: needs.approvals,
      ...whatRejectionDoes(saga),
    });
    step.state = 'awaiting-approval';
    step.engine.gatesOpened = (step.engine.gatesOpened ?? 0) + 1;
    delete step[kind === 'call' ? 'approval' : 'confirmation'];
    delete step.engine.fresh;
  }
  return waitAtGate(saga, step);
}

function whatRejectionDoes(saga: Ledger): Pick<Gate, 'rejectionUndoes' | 'onRejection'> {
  if (saga.live) return { rejectionUndoes: [], onRejection: 'A rejection stops this call alone.' };
  const past = pointOfNoReturn(saga);
  if (past) {
    return {
      rejectionUndoes: [],
      onRejection: `A rejection undoes nothing by itself, because ${past.id} cannot be taken back.`,
    };
  }
  const rejectionUndoes = owed(saga).map(({ id }) => id);
  const undoes = rejectionUndoes.length > 0 ? `undoes ${listSteps(rejectionUndoes)}` : 'has nothing to undo';
  return { rejectionUndoes, onRejection: `A rejection stops the saga and ${undoes}.` };
}

export function waitAtGate(saga: Ledger, step: Step): Move {
  const gate = gateOf(saga, step);
  if (!gate) throw new Error(`Step ${step.id} awaits a gate that is not open.`);
  const count = gate.needs > 1 ? ` (${gate.approvals.length} of ${gate.needs})` : '';
  const ask = gate.kind === 'confirm' ? 'Waiting for the user:' : `Approve${count} ${gate.code}?`;
  return { kind: 'wait', until: Date.parse(gate.deadline), why: `${ask} ${gate.summary}` };
}

function close(saga: Ledger, gate: Gate): Step {
  saga.gates = saga.gates.filter(({ code }) => code !== gate.code);
  return stepOf(saga, gate.step);
}

function refuse(saga: Ledger, gate: Gate, reason: string): void {
  const step = close(saga, gate);
  if (gate.kind === 'undo') return keep(step, `its undo was not approved: ${reason}`, { onPurpose: true });
  step.state = 'rejected';
  step.reason = reason;
}

export function withdrawGate(saga: Ledger, step: Step, env: Env): void {
  const gate = gateOf(saga, step);
  if (!gate) return;
  close(saga, gate);
  saga.decisions.push({ at: timeOf(env.now), action: 'withdraw', via: 'engine', gate: gate.code, step: step.id });
}

export function expireGates(saga: Ledger, env: Env): void {
  for (const gate of saga.gates.filter(({ deadline }) => env.now >= Date.parse(deadline))) {
    refuse(saga, gate, `the gate expired at ${gate.deadline}`);
    saga.decisions.push({ at: timeOf(env.now), action: 'expire', via: 'engine', gate: gate.code, step: gate.step });
  }
}

/** Applies an approval or a rejection, and notes its gate and step on it. Returns why it does not count, if so. */
export function answerGate(
  saga: Ledger,
  { gate: code, signature }: Command & { gate: string },
  decision: Decision,
  env: Env,
): string | undefined {
  const wanted = code.trim().toUpperCase();
  const gate = saga.gates.find((each) => each.code === wanted);
  if (!gate) return whyNotOpen(saga, wanted);
  // After a worker outage, a late answer is handled before the gate's own timer.
  if (env.now >= Date.parse(gate.deadline)) return `gate ${gate.code} expired at ${gate.deadline}`;
  const { action, by, reason } = decision;
  if ((gate.kind === 'confirm') !== (action === 'confirm' || action === 'decline')) {
    const [whose, how] =
      gate.kind === 'confirm' ? ['the end user', 'confirm or decline'] : ['operators', 'approve or reject'];
    return `gate ${gate.code} belongs to ${whose}, and takes ${how}`;
  }
  Object.assign(decision, { gate: gate.code, step: gate.step });

  if (action === 'reject' || action === 'decline') {
    refuse(
      saga,
      gate,
      `${action === 'reject' ? 'rejected' : 'declined'}${by ? ` by ${by}` : ''}${reason ? `: ${reason}` : ''}`,
    );
    return undefined;
  }
  if (gate.needs > 1 && !by)
    return `gate ${gate.code} takes ${gate.needs} different people, so send a name: {"by": "NAME"}`;
  if (by && gate.approvals.some((name) => personOf(name) === personOf(by))) {
    return `${by} has already approved gate ${gate.code}, and it takes a different person`;
  }
  gate.approvals.push(by ?? (action === 'confirm' ? 'the user' : 'an unnamed operator'));
  if (by && signature) (gate.proofs ??= []).push({ by, reason, signature });
  if (gate.approvals.length < gate.needs) return undefined;

  const step = close(saga, gate);
  const approval = {
    gate: gate.code,
    by: [...gate.approvals],
    fingerprint: step.call?.fingerprint ?? '',
    proofs: gate.proofs,
  };
  if (gate.kind === 'undo' && step.undo) step.undo.approval = approval;
  else Object.assign(step, { [gate.kind === 'call' ? 'approval' : 'confirmation']: approval, state: 'pending' });
  return undefined;
}

function whyNotOpen(saga: Ledger, code: string): string {
  if (saga.status === 'abandoned') return 'its workflow was terminated; `takeback undo` unwinds what it had done';
  const last = saga.decisions.findLast(({ gate }) => gate === code);
  const fates: Partial<Record<Decision['action'], string>> = {
    approve: 'was already approved',
    reject: 'was already rejected',
    confirm: 'was already confirmed',
    decline: 'was already declined',
    expire: 'has expired',
  };
  const closed = last && fates[last.action];
  const open = saga.gates.length > 0 ? `read the open gate with \`takeback show\`` : 'no gate is open';
  return `${last ? `gate ${code} ${closed ?? 'was withdrawn'}` : `there is no gate ${code}`}; ${open}`;
}

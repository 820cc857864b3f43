// What approving, rejecting and retrying each mean for one saga among many.
import { TakebackError } from '../../../contract/errors.js';
import type { StuckCause } from '../../../contract/ledger/ledger.js';
import { redactLedger } from '../../../contract/secrets/redact.js';
import { excerpt } from '../../../contract/common/text.js';
import { deferredSteps } from '../../../contract/ledger/awaited.js';
import { answerPhrase } from '../../../contract/wording/waits.js';
import { refusal } from '../../command.js';
import type { Decisions, Signed } from '../decisions.js';
import { allStuck } from '../../saga-state.js';
import type { Takeback } from '../../takeback.js';
import type { Action } from './each.js';
import { isIdleSince } from './wait.js';

export interface GateRef {
  id: string;
  /** The gate's code. */
  gate: string;
}

export interface StepRef {
  id: string;
  /** Absent only for a saga that is stuck on no single step. */
  step?: string;
  /** With it, the retry is sent only if the step is still stuck for this cause. */
  cause?: StuckCause;
}

function requireText<Item>(item: Item, ...names: (keyof Item & string)[]): void {
  const missing = names.find((name) => typeof item?.[name] !== 'string');
  if (missing) throw new TakebackError('usage', `${excerpt(item)} needs "${missing}" as text. Nothing was sent.`);
}

export function gateAction(one: Decisions, action: 'approve' | 'reject', { by, reason }: Signed): Action<GateRef> {
  return {
    target(item) {
      requireText(item, 'id', 'gate');
      return { id: item.id, gate: item.gate };
    },
    send: ({ id, gate }) => one[action](id, { gate, by, reason }),
    outcome({ gate }, held, latest) {
      const code = gate.trim().toUpperCase();
      const decision = held.decisions.findLast((each) => each.gate === code && each.action === action);
      if (!decision)
        return { ok: false, message: `The ledger does not hold the decision; the saga is ${held.status}.` };
      if (action === 'reject') return { ok: true, message: 'Rejected.' };
      const open = latest.gates.find(({ step }) => step === decision.step);
      if (open?.code === code) {
        return { ok: true, message: `Approved (${open.approvals.length} of ${open.needs}); the gate is still open.` };
      }
      return { ok: true, message: open ? `Approved, and the step now waits at gate ${open.code}.` : 'Approved.' };
    },
  };
}

export function retryAction(takeback: Takeback, one: Decisions, { by, reason }: Signed): Action<StepRef> {
  return {
    target(item) {
      requireText(item, 'id');
      return { id: item.id, step: item.step };
    },
    async send({ id, step, cause }) {
      // The saga itself checks a step that is named, and nothing else.
      if (step === undefined || cause !== undefined) {
        const all = allStuck(await takeback.get(id).ledger());
        const stuck = all.find((each) => each.step === step);
        if (!stuck && step === undefined && all[0]) throw refusal(id, 'retry', `name its step, ${all[0].step}`);
        if (stuck && cause !== undefined && stuck.cause !== cause) {
          throw refusal(id, 'retry', `its cause is now ${stuck.cause}, not ${cause}`);
        }
      }
      return one.retry(id, { step, by, reason });
    },
    outcome({ step }, held, latest) {
      if (!held.decisions.some((each) => each.action === 'retry' && each.step === step)) {
        return { ok: false, message: `The ledger does not hold the retry; the saga is ${held.status}.` };
      }
      const all = allStuck(redactLedger(latest));
      const again = all.find((each) => each.step === step);
      if (again) return { ok: false, message: `Retried, and stuck again: ${again.discrepancy}` };
      const awaited = deferredSteps(latest).find((each) => each.step.id === step);
      if (awaited) return { ok: true, message: `Retried, and it waits for ${answerPhrase(awaited)}.` };
      if (!isIdleSince(held, latest)) return { ok: true, message: 'Retried, and still at work.' };
      return { ok: true, message: all[0] ? `Retried, and the saga is stuck on ${all[0].step}.` : 'Retried.' };
    },
  };
}

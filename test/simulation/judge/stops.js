// A saga stops for a person only where it has to, and each way on that it offers leads somewhere.
import { isDeepStrictEqual } from 'node:util';
import { advance, applyCommand } from '../../../dist/workflows/machine/index.js';
import { commandFor } from '../people.js';
import { hold } from './violation.js';

const needed = (condition, detail) => hold('no-needless-stop', condition, detail);

/** Until the first fault, however many sagas want the same resources, every call succeeds and every outcome is known. */
export function checkCalm({ ledger, targets, judge }) {
  const { steps, stuck, stop, live } = ledger;
  if (targets.some(({ spec }) => spec.flaw)) return;
  needed(stuck?.cause !== 'unknown-outcome' && stuck?.cause !== 'undo-failed', () => stuck.discrepancy);
  const failed = steps.find(({ state }) => state === 'failed');
  if (!failed || (stop && stop.step !== failed.id) || live?.closing || live?.undos.length) return;
  // Each approval was overtaken by another saga's write, or the step that it refers to was skipped.
  const gates = [...judge.gates.values()].filter(({ step }) => step === failed.id).length;
  needed(gates >= 4 || steps.some(({ state }) => state === 'skipped'), `${failed.tool} failed: ${failed.reason}`);
}

/** An edit changes the settings of a per-call tool, also if the edited call never reached the provider. */
function lookupCanSettle(target) {
  const { lookup, settleWithin } = target.specFor?.(target.step.args) ?? target.spec;
  return lookup && settleWithin !== undefined;
}

export function checkStuck(saga) {
  const { ledger, sim } = saga;
  const { stuck } = ledger;
  const { cause, on, discrepancy, repairs } = stuck;
  hold('ends', repairs.length > 0 && discrepancy, 'it is stuck with no way on');
  const target = saga.target(stuck.step);

  // With no `after`, the ledger says only that it cannot tell whose state this is.
  if (cause === 'conflict' && target.step.after !== undefined) {
    const values = sim.world.cells[target.cell] ?? [];
    // With no `verifyUndo`, an undo that stopped halfway looks like someone else's change.
    const isUnanswered = target.step.undo.attempts.some(({ outcome }) => outcome === 'unknown');
    const isHalfUndone = isUnanswered && !target.spec.verifyUndo && target.partDone('undo');
    const wasTouched =
      isHalfUndone || values.slice(values.indexOf(target.value)).some((value) => value !== target.value);
    needed(wasTouched || !target.stands || target.readAfterCall !== target.value, `nobody touched it: ${discrepancy}`);
  }
  if (cause === 'unknown-outcome' && on === 'call' && lookupCanSettle(target)) {
    const { checks, attempts } = target.step;
    const couldNotLook = ['error', 'pending'].includes(checks.at(-1)?.answer);
    needed(couldNotLook || attempts.some(({ accepted }) => accepted), `its lookup can settle it: ${discrepancy}`);
  }

  // Each repair is tried on a copy: it must be accepted, and must not come straight back to the same place.
  const env = { now: sim.now, random: () => 0 };
  for (const repair of repairs) {
    const decided = applyCommand(ledger, commandFor(repair, stuck, saga), 'update', env);
    hold('ends', decided.ledger, `"${repair.meaning}" was refused: ${decided.refusal}`);
    const next = advance(decided.ledger, env).ledger.stuck;
    const isSame = next?.cause === cause && next.step === stuck.step && isDeepStrictEqual(json(next.repairs), repairs);
    hold('ends', !isSame, `"${repair.meaning}" leads nowhere`);
  }
}

const json = (value) => JSON.parse(JSON.stringify(value));

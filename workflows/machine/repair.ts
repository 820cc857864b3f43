// The `retry` and `resolve` commands. A stuck saga takes only the repairs that step/stuck.ts has offered.
import { type Json, jsonBytes } from '../../contract/common/json.js';
import type { Decision, Ledger, Step, Stuck, Track } from '../../contract/ledger/ledger.js';
import type { Command } from '../../contract/protocol/messages.js';
import { concernsWholeSaga } from '../../contract/ledger/stuck.js';
import { reasonText } from '../../contract/wording/reasons.js';
import type { Refusal } from '../../contract/wording/refusals.js';
import { continueAt } from './plan/continue.js';
import { currentStep } from './plan/schedule.js';
import { acceptedAttempt, acknowledged, grantRetry, newRound, unanswered } from './step/attempts.js';
import { editStep } from './step/draft.js';
import { endStep, keep } from './step/effects.js';
import type { Env } from './step/move.js';
import { confirm } from './step/outcome.js';
import { endedAtPart, notePart, reopenPart } from './step/part.js';
import { clearStuck } from './step/status.js';
import { markUndone } from './step/undo-outcome.js';
import { undoOf } from './step/undo.js';
import { parkedBranch, repairBranch } from './tree/waiting.js';

type RepairCommand = Extract<Command, { action: 'retry' | 'resolve' }>;
type ResolveCommand = Extract<Command, { action: 'resolve' }>;

/** What a command is aimed at. Naming the step keeps a late or repeated command from applying to the next stuck step. */
export function stuckAt(saga: Ledger, step: string | undefined): Stuck | Refusal {
  const stuck = saga.steps.find(({ id }) => id === step)?.live?.stuck ?? saga.stuck;
  if (!stuck) return { code: 'not-stuck', status: saga.status };
  return step === undefined || step === stuck.step ? stuck : { code: 'stuck-elsewhere', stuck, step };
}

export function repair(saga: Ledger, command: RepairCommand, decision: Decision, env: Env): Refusal | undefined {
  const stuck = stuckAt(saga, command.step);
  if ('code' in stuck) return stuck;
  const { as, result } = command.action === 'resolve' ? command : {};
  const offered = stuck.repairs.find((each) => each.action === command.action && each.as === as);
  if (!offered) return { code: 'repair-not-offered', stuck };
  if (result !== undefined && !offered.takesResult) return { code: 'result-not-taken' };
  if (result === undefined && as === 'happened' && stuck.on === 'undo') return { code: 'result-needed' };
  if (as === 'partly' && !namesPart(result)) return { code: 'part-needed' };

  decision.step = stuck.step;
  const branch = parkedBranch(saga, stuck);
  if (branch) return void repairBranch(saga, branch, command);
  clearStuck(saga, stuck.step);
  if (saga.stop && concernsWholeSaga(stuck.cause)) {
    if (as === 'kept') saga.stop.choice = 'keep';
    else continuePlan(saga, command);
    return undefined;
  }
  const step = editStep(saga, stuck.step ?? '');
  if (command.action === 'resolve') resolve(step, stuck, command, env);
  else if (stuck.on === 'call' && endedAtPart(step)) reopenPart(step);
  else grantRetry(stuck.on === 'undo' ? undoOf(step) : step);
  return undefined;
}

export function namesPart(result: Json | undefined): boolean {
  return result !== undefined && result !== null && typeof result !== 'boolean';
}

export function ruleOut(track: Track): void {
  for (const attempt of [...unanswered(track), ...acknowledged(track)]) attempt.ruledOut = 'person';
}

function resolve(step: Step, stuck: Stuck, { as, result, by, reason }: ResolveCommand, env: Env): void {
  // The `after` of an accepted call is only what it should leave. Nobody has seen that state.
  const wasAccepted = step.state === 'submitted' && acceptedAttempt(step) !== undefined;
  if (wasAccepted) delete step.after;
  switch (as) {
    case 'happened':
      if (wasAccepted && result === undefined && !acceptedAttempt(step)?.deferred) result = step.result;
      else step.resultByHand = true;
      if (step.undo) newRound(step.undo);
      return confirm(step, { result, after: step.after, bytes: jsonBytes(result) });
    case 'partly': {
      const track = stuck.on === 'undo' ? undoOf(step) : step;
      notePart(step, track, { result: result as Json, byHand: true });
      return newRound(track);
    }
    case 'undone':
      markUndone(step, false, env.now);
      undoOf(step).byHand = true;
      step.reason ??= reasonText({ code: 'undone-by-hand', by, reason });
      return;
    case 'kept':
      return keep(step, { code: 'kept', by, reason }, { onPurpose: true });
    case 'not-happened':
      ruleOut(stuck.on === 'undo' ? undoOf(step) : step);
      if (stuck.on === 'undo') return grantRetry(undoOf(step));
      return endStep(step, 'failed', { code: step.part ? 'rest-not-happened' : 'not-happened', by, reason });
    case 'skipped':
      ruleOut(step);
      return endStep(step, 'skipped', { code: 'skipped', by, reason });
  }
}

function continuePlan(saga: Ledger, command: RepairCommand): void {
  const current = currentStep(saga);
  delete saga.stop;
  if (current) continueAt(editStep(saga, current.id), command);
}

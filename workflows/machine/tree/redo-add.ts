// "Put it back": new steps that do again what a user's undo took back. Several are one plan, so that all or none of them stay.
import type { Ledger, LiveStep, Step } from '../../../contract/ledger/ledger.js';
import type { Live } from '../../../contract/ledger/live.js';
import { branchId } from '../../../contract/ledger/tree.js';
import { redoRefusalText, redoTitle } from '../../../contract/wording/redo.js';
import { lastSentAt, sent } from '../step/attempts.js';
import { editStep } from '../step/draft.js';
import { idsOf, isRead, numberOf } from '../step/effects.js';
import { timeOf } from '../step/move.js';
import { addBranch, addStep, type Asked, placeIn, senderIn } from './add.js';
import { branchWithId } from './branches.js';
import { stepWithId } from './redo-chain.js';
import { stepsToRedo, whyTwice } from './redo.js';
import { bindRedo } from './redo-values.js';

/** With the reads whose results they refer to, in the order that they first ran. Those that never ran come last. */
function withReads(saga: Ledger, chosen: Step[]): Step[] {
  const steps = new Set(chosen);
  for (const { live } of steps)
    for (const [, id] of live?.references?.steps ?? []) {
      const source = stepWithId(saga, id);
      if (source && isRead(source)) steps.add(source);
    }
  const ranAt = (step: Step): number => (sent(step).length > 0 ? lastSentAt(step) : Number.MAX_SAFE_INTEGER);
  return [...steps].sort((a, b) => ranAt(a) - ranAt(b) || numberOf(a) - numberOf(b));
}

/** A plan's references are resolved afresh, unless an operator has changed the call, or their steps have left the ledger. */
function argumentsFor(saga: Ledger, { args, call, edits, live }: Step): Pick<Step, 'args'> & Partial<LiveStep> {
  const { references, argsFrom } = live as LiveStep;
  if (!call) return { args, references, argsFrom };
  const canResolve = references && !edits && references.steps.every(([, id]) => stepWithId(saga, id));
  return canResolve ? { args: references.args, references, argsFrom: 'plan' } : { args, argsFrom: 'ledger' };
}

export function addRedo(saga: Ledger, live: Live, request: Asked<'redo'>, now: number): void {
  const { digest, branch, select } = request;
  const record = { digest, branch, ...senderIn(request) };
  const chosen = stepsToRedo(saga, live, request);
  const refusal = 'code' in chosen ? chosen : whyTwice(saga, chosen);
  if (refusal)
    return void (live.redos = [...(live.redos ?? []), { ...record, steps: [], refusal: redoRefusalText(refusal) }]);

  const originals = withReads(saga, chosen as Step[]);
  const given = {
    kind: 'plan',
    parent: branch,
    digest: `${digest} plan`,
    title: redoTitle(originals),
    ...senderIn(request),
  } as const;
  const plan =
    originals.length > 1 ? addBranch(saga, live, freeName(saga, branch, live.calls + 1), given, now).id : undefined;
  const steps = originals.map((original) => {
    const { id, tool, terms, secrets } = original;
    const { likeness, caller, actor, turn, childTurns } = original.live as LiveStep;
    const { args, ...source } = argumentsFor(saga, original);
    const own = `${digest} ${id}`;
    const step = addStep(saga, live, {
      ...{ tool, args, terms, secrets },
      live: {
        ...{ callId: own, digest: own, likeness, askedAt: timeOf(now), caller, ...senderIn(request), ...source },
        ...placeIn(saga, plan ?? branch),
        // With no turn since the undo, it goes back into the turn that it came from.
        ...(!hasTurnSince(live, chosen as Step[]) && { turn, childTurns }),
        // Whoever asks for the redo, it never has more rights than the first call had.
        ...{ actor, redoes: id, overwrites: select.overwrite || undefined },
        ...(plan && { name: id, queued: true }),
      },
    });
    (editStep(saga, id).live as LiveStep).redoneAs = step.id;
    return step;
  });
  if (!plan) bindRedo(saga, steps[0] as Step);
  live.redos = [...(live.redos ?? []), { ...record, steps: idsOf(steps), plan }];
}

function hasTurnSince({ undos, turnCount }: Live, [step]: Step[]): boolean {
  return undos.find(({ digest }) => digest === step?.live?.undoneBy)?.afterTurns !== turnCount;
}

/** A child may have been given such a name too. */
function freeName(saga: Ledger, parent: string | undefined, number: number): string {
  const name = `redo-${number}`;
  return branchWithId(saga, branchId(parent ?? saga.id, name)) ? freeName(saga, parent, number + 1) : name;
}

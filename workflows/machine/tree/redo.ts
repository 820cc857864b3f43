// "Put it back": new steps that do again what a user's undo took back. Several are one plan, so that all or none of them stay.
import type { Ledger, LiveStep, Step } from '../../../contract/ledger/ledger.js';
import type { Live, UndoRequest } from '../../../contract/ledger/live.js';
import { type RedoRefusal, redoRefusalText, redoTitle } from '../../../contract/wording/redo.js';
import { isOfSession } from '../live/sessions.js';
import { leftBehindBy } from '../live/undo-replies.js';
import { lastSentAt, sent } from '../step/attempts.js';
import { editStep } from '../step/draft.js';
import { idsOf, isRead, mayHaveEffect, numberOf } from '../step/effects.js';
import { timeOf } from '../step/move.js';
import { addBranch, addStep, type Asked, placeIn, senderIn } from './add.js';
import { isIn, stepsIn, turnOf } from './branches.js';
import { bindRedo, stepWithId } from './redo-values.js';

/** Whether a user's undo has undone the step, or dropped it while it waited. */
function wasTakenBack({ live, state }: Step): boolean {
  return live?.undoneBy !== undefined && (state === 'undone' || state === 'skipped' || state === 'failed');
}

/** A redo that failed can be asked for again. One that has left the ledger may have worked. */
export function mayBeRedone(saga: Ledger, step: Step): boolean {
  if (!wasTakenBack(step)) return false;
  if (step.live?.redoneAs === undefined) return true;
  const last = stepWithId(saga, step.live.redoneAs);
  return (
    last?.live?.settledAt !== undefined && last.state !== 'confirmed' && !mayHaveEffect(last) && !wasTakenBack(last)
  );
}

/** Whether the ledger still holds all that this undo took back. A part is never redone as if it were the whole. */
function isWhole({ steps }: Ledger, { reply, choice }: UndoRequest): boolean {
  const held = new Set(idsOf(steps));
  const ids = [...(reply?.undone.map(({ step }) => step) ?? []), ...(choice?.withdrawn ?? [])];
  return !reply?.unlisted && ids.every((id) => held.has(id));
}

function stepsToRedo(saga: Ledger, { undos }: Live, { select, branch }: Asked<'redo'>): Step[] | RedoRefusal {
  const asked = undos.filter((undo) => undo.asker === 'user' && undo.branch === branch);
  if (asked.some(({ done }) => !done)) return { code: 'undo-under-way' };
  const candidates = stepsIn(saga, branch).filter((step) => mayBeRedone(saga, step));
  const of = (undo: UndoRequest): Step[] => candidates.filter(({ live }) => live?.undoneBy === undo.digest);

  const { step: id, turn, session } = select;
  if (id === undefined && turn === undefined) {
    const own = asked.filter(({ sender }) => session === undefined || isOfSession(sender, session));
    const latest = own.findLast((undo) => of(undo).length > 0 || !isWhole(saga, undo));
    return !latest ? { code: 'nothing' } : isWhole(saga, latest) ? of(latest) : { code: 'too-old' };
  }
  const named = candidates.filter((step) =>
    id === undefined ? turnOf(step, branch) === turn : step.id === id || isIn(step, id),
  );
  if (named.length === 0) return { code: 'not-undone', id: id ?? turn ?? '' };
  const hasAll = ({ live }: Step): boolean =>
    undos.some((undo) => undo.digest === live?.undoneBy && isWhole(saga, undo));
  return named[0]?.id === id || named.every(hasAll) ? named : { code: 'too-old' };
}

/** A step that may still have its effect, or whose call has been made again, would take effect twice. */
function whyTwice(saga: Ledger, steps: Step[]): RedoRefusal | undefined {
  const unsure = leftBehindBy(saga, steps).find(({ certain }) => !certain);
  if (unsure) return { code: 'may-stay', id: unsure.step };
  for (const step of steps) {
    const { likeness } = step.live as LiveStep;
    const since = Date.parse(step.undo?.endedAt ?? step.live?.settledAt ?? '');
    const again = saga.steps.find(
      (other) =>
        other.live?.likeness === likeness &&
        !other.live.redoes &&
        numberOf(other) > numberOf(step) &&
        Date.parse(other.live.askedAt) >= since &&
        (mayHaveEffect(other) || !other.live.settledAt),
    );
    if (again) return { code: 'made-again', step };
  }
  return undefined;
}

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
  const plan = originals.length > 1 ? addBranch(saga, live, `redo-${live.calls + 1}`, given, now).id : undefined;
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

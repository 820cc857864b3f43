// The report is read from the ledgers, and not from what was asked of them.
import type { Ledger } from '../../../../contract/ledger/ledger.js';
import { originOfStep } from '../../../../contract/ledger/origin.js';
import type { Scrubber } from '../../../../contract/secrets/scrub.js';
import { scrubberOf } from '../../../../contract/secrets/redact.js';
import { plural } from '../../../../contract/common/text.js';
import { listSteps, mayHaveEffect, remainingEffects, surelyHasEffect } from '../../../../workflows/machine/index.js';
import type { Link } from '../../../link.js';
import {
  deferredObstacle,
  type Effect,
  effectsOf,
  permanentObstacle,
  isOwed,
  keyOf,
  newestFirst,
  type Obstacle,
  undoneAnywayOutside,
  waitingObstacle,
  putBackObstacle,
  surelyUndone,
} from './effects.js';
import { type AgentSagas, findAgentSagas } from './find.js';
import type { Part } from './part.js';
import type { AgentEffect, AgentUndoReport, RemainingEffect, UndoneEffect } from './types.js';
import { covers, earlierWindow, type Window } from './window.js';

interface Findings extends AgentSagas {
  window: Window;
  dryRun: boolean;
  undone: UndoneEffect[];
  stopped: AgentUndoReport['stopped'];
  /** Why each effect that was passed over was. */
  left: Map<string, Obstacle>;
  /** For an effect that is still owed, and was not passed over. */
  otherwise: string;
}

const scrubbers = new WeakMap<Ledger, Scrubber>();

function withoutSecrets(saga: Part, text: string): string {
  const scrubber = scrubbers.get(saga) ?? scrubberOf(saga.whole ?? saga);
  scrubbers.set(saga, scrubber);
  return scrubber.text(text);
}

export function describe({ saga, step, at }: Effect): AgentEffect {
  const { branch, agent } = originOfStep(saga, step);
  return {
    id: saga.id,
    ...(branch && { branch }),
    ...(agent && { agent }),
    step: step.id,
    tool: step.tool,
    summary: withoutSecrets(saga, step.call?.summary ?? step.tool),
    at,
  };
}

function entry(effect: Effect, { why, reason }: Obstacle): RemainingEffect {
  const { saga, step } = effect;
  return {
    ...describe(effect),
    why,
    reason: withoutSecrets(saga, reason),
    certain: surelyHasEffect(step) && !step.accepted,
    correction: step.terms.correction,
  };
}

function residues(saga: Ledger, window: Window): RemainingEffect[] {
  const undone = effectsOf(saga).filter(({ step, at }) => step.state === 'undone' && covers(window, at));
  return remainingEffects(saga, () => undefined).flatMap(({ step, reason, certain }) => {
    const effect = undone.find((each) => each.step.id === step);
    return effect ? [{ ...entry(effect, { why: 'residue', reason }), certain }] : [];
  });
}

/** `2h`, typed again after a crash, starts later than the first time. What now lies before it is reported, and not undone. */
async function missedByWindow(link: Link, { window, ledgers }: Findings): Promise<[Window, RemainingEffect[]] | []> {
  const earlier = earlierWindow(window, ledgers);
  if (!earlier) return [];
  const reason = `it is before this window, and an earlier undo since ${earlier.since} has not taken it back`;
  const effects = (await findAgentSagas(link, earlier, ledgers)).ledgers
    .flatMap(effectsOf)
    .filter((effect) => effect.at < window.since && covers(earlier, effect.at) && isOwed(effect, link.backend.now()));
  return effects.length > 0 ? [earlier, effects.map((effect) => entry(effect, { why: 'outside-window', reason }))] : [];
}

export function stillWaits({ id, gates }: Ledger, step: string): string {
  const gated = gates.some((gate) => gate.step === step);
  return `Call ${step} of ${id} ${gated ? 'is left at its gate: reject it' : 'is left waiting, and can yet be made'}.`;
}

function droppedEffectsGap({ id, live }: Ledger, { since }: Window): string[] {
  const count = live && live.lastActiveAt >= since ? (live.retired?.effects ?? 0) : 0;
  const what = `Live saga ${id} has let go of ${plural(count, 'older effect')}`;
  return count > 0 ? [`${what}, which cannot be undone, and which may lie in the window.`] : [];
}

function unreadArchiveGap({ id, live }: Ledger): string[] {
  if (!live?.archive) return [];
  const what = `Live saga ${id} has ${plural(live.archive.steps, 'older effect')}`;
  return [`${what} in a blob store that this client cannot read. They may lie in the window.`];
}

function outsideWindowGap(saga: Ledger, window: Window): string[] {
  const steps = undoneAnywayOutside(saga, window).map(({ step }) => step.id);
  const what = `Saga ${saga.id} was already unwinding, and will go on to ${listSteps(steps)}`;
  return steps.length > 0 ? [`${what}, outside the window.`] : [];
}

function sentence(
  { undone, remaining, stopped, alreadyUndone, gaps }: Omit<AgentUndoReport, 'message'>,
  dry: boolean,
): string {
  const sagas = plural(new Set(undone.map(({ id }) => id)).size, 'saga');
  const none =
    alreadyUndone + remaining.length + stopped.length === 0
      ? 'No effect was found'
      : `Nothing ${dry ? 'would be' : remaining.some(({ certain }) => !certain) ? 'is known to be' : 'was'} undone`;
  const did =
    undone.length > 0 ? `${dry ? 'This would undo' : 'Undid'} ${plural(undone.length, 'effect')} in ${sagas}` : none;
  const sure = remaining.filter(({ certain }) => certain).length;
  const verb = dry ? 'would remain' : sure === 1 ? 'remains' : 'remain';
  return [
    `${did}.`,
    ...(alreadyUndone > 0 ? [`${alreadyUndone} had been undone before.`] : []),
    ...(sure > 0 ? [`${plural(sure, 'effect')} ${verb}.`] : []),
    ...(remaining.length > sure ? [`${plural(remaining.length - sure, 'effect')} may remain.`] : []),
    ...(gaps.length > 0 ? ['That may not be all.'] : []),
  ].join(' ');
}

export async function report(link: Link, findings: Findings): Promise<AgentUndoReport> {
  const { window, ledgers, undone, stopped, left, otherwise, dryRun } = findings;
  const now = link.backend.now();
  const taken = new Set(undone.map(({ id, step }) => JSON.stringify([id, step])));
  const others = ledgers.flatMap(effectsOf).filter((effect) => !taken.has(keyOf(effect)));
  const inside = others.filter(({ at }) => covers(window, at)).sort(newestFirst);
  const touched = new Set([...inside.map(({ saga }) => saga.id), ...[...undone, ...stopped].map(({ id }) => id)]);
  const why = (effect: Effect): Obstacle =>
    permanentObstacle(effect, now) ??
    waitingObstacle(effect) ??
    (dryRun ? undefined : deferredObstacle(effect)) ??
    putBackObstacle(effect) ??
    left.get(keyOf(effect)) ?? { why: 'unfinished', reason: otherwise };
  const [earlier, missed = []] = await missedByWindow(link, findings);

  const stays = [
    ...inside.filter(({ step }) => mayHaveEffect(step)).map((effect) => entry(effect, why(effect))),
    ...ledgers.flatMap((saga) => residues(saga, window)),
    ...missed,
  ].sort((a, b) => b.at.localeCompare(a.at));
  const involved = ledgers.filter(({ id }) => touched.has(id));
  const goingAnyway = new Set(involved.flatMap((saga) => undoneAnywayOutside(saga, window)).map(keyOf));
  const outside = others.filter(
    ({ saga, step, at }) => touched.has(saga.id) && mayHaveEffect(step) && !covers(window, at),
  );
  const gaps = [
    ...findings.gaps,
    ...ledgers.flatMap((saga) => droppedEffectsGap(saga, window)),
    ...ledgers.flatMap(unreadArchiveGap),
    ...involved.flatMap((saga) => outsideWindowGap(saga, window)),
  ];
  const facts = {
    ...window,
    undone,
    remaining: stays,
    stopped,
    alreadyUndone: ledgers
      .flatMap(surelyUndone)
      .filter((effect) => covers(window, effect.at) && !taken.has(keyOf(effect))).length,
    outsideWindow: outside.filter((effect) => !goingAnyway.has(keyOf(effect))).length,
    gaps,
    earlierSince: earlier?.since,
    complete: stays.length + gaps.length === 0,
  };
  return { ...facts, message: sentence(facts, dryRun) };
}

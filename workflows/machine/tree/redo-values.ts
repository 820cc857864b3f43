// What a redo checks before it is sent. The things that its first call named may have new ids, and the state may have changed.
import { sameJson } from '../../../contract/common/json.js';
import type { Ledger, LiveStep, Step } from '../../../contract/ledger/ledger.js';
import type { RedoFields } from '../../../contract/protocol/work.js';
import { shareResources } from '../step/conflicts.js';
import { endStep, inOrderOfEffect, mayHaveEffect, numberOf } from '../step/effects.js';
import { isOfPlan } from './branches.js';
import { chainOf, firstOf, latestOf, stepWithId } from './redo-chain.js';
import { type Change, changesOf, mayUse, withIds } from './redo-ids.js';

/** Points a redo that is about to start at the new results of the steps before it, or ends it if that cannot be done safely. */
export function bindRedo(saga: Ledger, step: Step): void {
  const live = step.live as LiveStep;
  const original = stepWithId(saga, live.redoes);
  const stale =
    (live.references && bindReferences(saga, live, live.references)) ?? (original && replaceIds(saga, step, original));
  if (stale) endStep(step, 'failed', { code: 'redo-stale-value', id: stale.id });
}

function bindReferences(
  saga: Ledger,
  live: LiveStep,
  { args, steps }: NonNullable<LiveStep['references']>,
): Step | undefined {
  const sources = steps.map(([name, id]) => {
    const source = stepWithId(saga, id);
    return { name, id, source, latest: source && latestOf(saga, source) };
  });
  live.references = { args, steps: sources.map(({ name, id, latest }) => [name, latest?.id ?? id]) };
  return sources.find(({ latest }) => latest && latest.state !== 'confirmed')?.source;
}

/** The steps that have been undone since `original` got its arguments, which may have come from their results. */
function undoneSources(saga: Ledger, { live }: Step, original: Step): Step[] {
  const chain = chainOf(saga, original);
  const first = chain.at(-1) ?? original;
  // A redo that was dropped before its turn still has the arguments of the call before it.
  const askedAt = Date.parse((chain.find(({ call }) => call) ?? first).live?.askedAt ?? '');
  // A plan was written before any of its steps ran, so it has their results only where its references have been resolved.
  const isAsWritten =
    isOfPlan(first) && (live?.references ?? chain.every((each) => !each.live?.references && !each.edits));
  return saga.steps.filter(
    (source) =>
      source.state === 'undone' &&
      numberOf(source) < numberOf(original) &&
      Date.parse(source.undo.endedAt ?? '') >= askedAt &&
      !(isAsWritten && !first.live?.redoes && firstOf(saga, source).live?.branch === first.live?.branch),
  );
}

/** Returns the undone step whose id the call may use, if there is no sure way to replace that id. */
function replaceIds(saga: Ledger, step: Step, original: Step): Step | undefined {
  const live = step.live as LiveStep;
  const isUsed = mayUse(step.args);
  const changes = undoneSources(saga, step, original).flatMap((source) => {
    const latest = latestOf(saga, source);
    return changesOf(source.args, source.result, latest.state === 'confirmed' ? latest.result : undefined)
      .filter(({ old }) => isUsed(old))
      .map((change) => ({ ...change, source }));
  });
  const isAgreed = (old: string, fresh: string): boolean =>
    changes.every((other) => other.old !== old || (other.fresh ?? fresh) === fresh);
  const ids = new Map(
    changes.flatMap(({ old, fresh, isId }) => (isId && old && fresh && isAgreed(old, fresh) ? [[old, fresh]] : [])),
  );
  // A value that holds the id, such as a URL, is right only if nothing else in it has changed.
  const isReplaced = ({ old, fresh }: Change): boolean =>
    old !== undefined && (ids.has(old) || withIds(old, ids) === fresh);
  // What is still there once the replaced ids are blanked out, such as `cus_41` in `cus_41-backup`, is not sure.
  const isLeft = mayUse(withIds(step.args, new Map([...ids.keys()].map((id) => [id, '']))));
  const isStale = (change: Change): boolean =>
    isLeft(change.old) || (!isReplaced(change) && [...ids.keys()].some((id) => change.old?.includes(id)));
  const stale = live.overwrites ? undefined : changes.find(isStale);
  if (stale) return stale.source;

  const args = withIds(step.args, ids);
  if (sameJson(args, step.args)) return undefined;
  step.args = args;
  if (live.references) live.references = { ...live.references, args };
  // It is no longer the same call.
  live.likeness = live.digest;
  return undefined;
}

/** For a redo, the states that its worker may find. Any other is a change made since the undo, which it must not write over. */
export function statesExpected(saga: Ledger, step: Step): RedoFields | undefined {
  const { redoes, overwrites, branch, name } = step.live ?? {};
  // The step that it redoes may be a redo that was dropped, and so was never undone.
  const original = redoes === undefined || overwrites ? undefined : chainOf(saga, step).find(({ undo }) => undo);
  if (original?.before === undefined) return undefined;
  // An earlier redo need not leave just what its first call left: ids and times differ.
  const last = inOrderOfEffect(
    saga.steps.filter((other) => mayHaveEffect(other) && shareResources(original, other)),
  ).at(-1);
  if (name !== undefined && last && last.live?.branch === branch) return undefined;
  return {
    firstResources: original.call?.resources,
    firstBefore: original.before,
    lastAfter: last?.live?.redoes ? last.after : undefined,
  };
}

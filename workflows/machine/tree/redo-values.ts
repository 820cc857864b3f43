// What a redo checks before it is sent. The things that its first call named may have new ids, and the state may have changed.
import { isStored } from '../../../contract/blobs.js';
import { isObject, type Json } from '../../../contract/common/json.js';
import type { Ledger, LiveStep, Step } from '../../../contract/ledger/ledger.js';
import type { RedoFields } from '../../../contract/protocol/work.js';
import { shareResources } from '../step/conflicts.js';
import { endStep, inOrderOfEffect, mayHaveEffect, numberOf } from '../step/effects.js';

type Leaf = { path: string; field: string; value: string | number };

/** The last word of a field that names a thing: `id`, `customerId`, `file_url`. A result that is only a value has no field. */
const ID_WORDS = /^(|(id|uuid|key|ref|url|uri|sha|etag|number|handle|arn)s?)$/i;
const namesThing = ({ field }: Leaf): boolean => ID_WORDS.test(field.split(/[_\s-]|(?<=[a-z])(?=[A-Z])/).at(-1) ?? '');
/** Such as `cus_41`. A `7` or an `open` in another call's arguments may be there by chance. */
const isUnmistakable = (value: string | number): value is string =>
  typeof value === 'string' &&
  !/\s/.test(value) &&
  (value.length >= 12 || (value.length >= 4 && /\d/.test(value) && /[a-z]/i.test(value)));

export const stepWithId = ({ steps }: Ledger, id: string | undefined): Step | undefined =>
  steps.find((step) => step.id === id);

/** The step that now stands for this one, through any number of redos. */
function latestOf(saga: Ledger, step: Step): Step {
  const next = stepWithId(saga, step.live?.redoneAs);
  return next ? latestOf(saga, next) : step;
}

function leavesOf(value: Json | undefined, path = '', field = ''): Leaf[] {
  if (typeof value === 'string' || typeof value === 'number') return [{ path, field, value }];
  if (Array.isArray(value)) return value.flatMap((item, index) => leavesOf(item, `${path}/${index}`, field));
  if (!isObject(value) || isStored(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => leavesOf(item, `${path}/${key}`, key));
}

/** Matches any of these ids, where it is a whole word. */
function patternOf(ids: string[]): RegExp {
  const escaped = ids.toSorted((a, b) => b.length - a.length).map((id) => id.replace(/[^\w]/g, '\\$&'));
  return new RegExp(`(?<![\\w-])(?:${escaped.join('|')})(?![\\w-])`, 'g');
}

function mapText(value: Json, change: (text: string) => string): Json {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapText(item, change));
  if (!isObject(value) || isStored(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapText(item, change)]));
}

/** Points a redo that is about to start at the new results of the steps before it, or ends it if that cannot be done safely. */
export function bindRedo(saga: Ledger, step: Step): void {
  const live = step.live as LiveStep;
  const original = stepWithId(saga, live.redoes);
  const stale = live.references
    ? bindReferences(saga, live, live.references)
    : original && replaceIds(saga, step, original);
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

/** Returns the undone step whose id the call seems to use, if there is no sure way to replace that id. */
function replaceIds(saga: Ledger, step: Step, original: Step): Step | undefined {
  const [args, askedAt] = [leavesOf(step.args), Date.parse(original.live?.askedAt ?? '')];
  const replacements = new Map<string, string>();
  for (const source of saga.steps) {
    const stoodThen = numberOf(source) < numberOf(original) && Date.parse(source.undo?.endedAt ?? '') >= askedAt;
    if (source.state !== 'undone' || !stoodThen) continue;
    const latest = latestOf(saga, source);
    const [given, now] = [leavesOf(source.args), latest.state === 'confirmed' ? leavesOf(latest.result) : []];
    for (const { path, value } of leavesOf(source.result).filter(namesThing)) {
      const fresh = now.find((leaf) => leaf.path === path)?.value;
      if (fresh === value || given.some((leaf) => leaf.value === value)) continue;
      const isUsed = isUnmistakable(value)
        ? args.some((leaf) => patternOf([value]).test(String(leaf.value)))
        : args.some((leaf) => String(leaf.value) === String(value) && namesThing(leaf));
      if (!isUsed) continue;
      if (isUnmistakable(value) && typeof fresh === 'string') replacements.set(value, fresh);
      else if (!step.live?.overwrites) return source;
    }
  }
  if (replacements.size === 0) return undefined;
  const pattern = patternOf([...replacements.keys()]);
  step.args = mapText(step.args, (text) => text.replace(pattern, (id) => replacements.get(id) ?? id));
  // It is no longer the same call.
  (step.live as LiveStep).likeness = (step.live as LiveStep).digest;
  return undefined;
}

/** For a redo, the states that its worker may find. Any other is a change made since the undo, which it must not write over. */
export function statesExpected(saga: Ledger, step: Step): RedoFields | undefined {
  const { redoes, overwrites, branch, name } = step.live ?? {};
  const original = redoes === undefined || overwrites ? undefined : stepWithId(saga, redoes);
  if (!original?.undo || original.before === undefined) return undefined;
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

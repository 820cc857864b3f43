// Takes back one call's changes to the graph, and no others, through the server's own tools.
import { Conflict } from '../../../../contract/errors.js';
import {
  byKey,
  changesBetween,
  entitiesIn,
  type Fact,
  type Graph,
  keyOf,
  observationsIn,
  relationsIn,
  sameFacts,
  displayFact,
  displayName,
  touches,
} from './graph.js';

export interface RestorePlan {
  /** The calls that are left to make, in order. After an interruption, a new plan finds the rest. */
  calls: [name: string, args: Record<string, unknown>][];
  /** Changed by someone else since. `force` writes over these. */
  conflicts: Fact[];
  /** The keys of the facts that the calls restore. */
  restoring: string[];
  /** By key, the facts that the call changed, and that are as they were before it. */
  back: Map<string, Fact>;
}

/** `now` is the part of `graph` that the call concerns. */
export function planRestore(before: Fact[], after: Fact[], now: Fact[], graph: Graph): RestorePlan {
  const current = byKey(now);
  const changes = changesBetween(before, after);
  const open = changes.filter(({ key, before }) => !sameFacts(current.get(key), before));
  const restoring = new Set(open.map(({ key }) => key));
  const back = changes.filter(({ key }) => !restoring.has(key));
  const conflicts = open
    .filter(({ key, after }) => !sameFacts(current.get(key), after))
    .flatMap(({ key }) => current.get(key) ?? []);
  const remove = open.flatMap(({ key }) => current.get(key) ?? []);
  const put = open.flatMap((change) => change.before);

  // Deleting an entity deletes its relations, which are not this call's: older ones that waited for it, and newer ones.
  const leaving = new Set(entitiesIn(remove).map(({ name }) => name));
  const created = new Set(entitiesIn(changes.flatMap((change) => change.after)).map(({ name }) => name));
  const touching = (facts: Fact[], names: Set<string>): Fact[] =>
    facts.filter((fact) => 'relation' in fact && touches(fact.relation, names));
  const cascaded = touching(now, leaving);
  conflicts.push(
    ...changesBetween(touching(after, leaving), cascaded).flatMap((each) => [...each.before, ...each.after]),
  );
  const gone = new Set([...created].filter((name) => !leaving.has(name)));
  const planned = byKey(put);
  const lost = touching(before, gone).filter((fact) => !current.has(keyOf(fact)));
  put.push(...[...cascaded, ...lost].filter((fact) => !planned.has(keyOf(fact))));

  const additions = observationsIn(put).map(([entityName, contents]) => ({ entityName, contents }));
  const orphan = additions.find(({ entityName }) => !graph.entities.some(({ name }) => name === entityName));
  if (orphan) throw new Conflict(`someone else has deleted the entity ${displayName(orphan.entityName)}`);
  const deletions = observationsIn(remove).map(([entityName, observations]) => ({ entityName, observations }));
  const calls: [string, string, unknown[]][] = [
    ['delete_observations', 'deletions', deletions],
    ['delete_relations', 'relations', relationsIn(remove)],
    ['delete_entities', 'entityNames', [...leaving]],
    ['create_entities', 'entities', entitiesIn(put)],
    ['create_relations', 'relations', relationsIn(put)],
    ['add_observations', 'observations', additions],
  ];
  return {
    calls: calls.flatMap(([name, field, items]) => (items.length > 0 ? [[name, { [field]: items }]] : [])),
    conflicts,
    restoring: [...restoring],
    back: new Map(back.map(({ key, before, after }) => [key, (before[0] ?? after[0]) as Fact])),
  };
}

export function conflictOver([first, ...others]: Fact[]): Conflict | undefined {
  return (
    first && new Conflict(`someone else has changed ${displayFact(first)}${others.length > 0 ? ', and more' : ''}`)
  );
}

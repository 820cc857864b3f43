// The memory server's graph as separate facts, so that an undo compares and restores only those that its call changed.
import { z } from 'zod';
import { groupBy } from '../../../../contract/common/group-by.js';
import { canonical } from '../../../../contract/common/json.js';
import { clip, oneLine } from '../../../../contract/common/text.js';

export const entitySchema = z.object({ name: z.string(), entityType: z.string(), observations: z.array(z.string()) });
export const relationSchema = z.object({ from: z.string(), to: z.string(), relationType: z.string() });
export const graphSchema = z.object({ entities: z.array(entitySchema), relations: z.array(relationSchema) });

export type Entity = z.infer<typeof entitySchema>;
export type Relation = z.infer<typeof relationSchema>;
export type Graph = z.infer<typeof graphSchema>;

/** One call can add the same thing twice, so a state is a list of facts in which one may repeat. */
export type Fact = { entity: Entity } | { relation: Relation } | { about: string; observation: string };

interface Change {
  key: string;
  before: Fact[];
  after: Fact[];
}

export const relationKey = ({ from, to, relationType }: Relation): string => canonical([from, relationType, to]);

export function keyOf(fact: Fact): string {
  if ('relation' in fact) return relationKey(fact.relation);
  return canonical('entity' in fact ? [fact.entity.name] : [fact.about, fact.observation]);
}

export function byKey(facts: Fact[]): Map<string, Fact[]> {
  return groupBy(facts, keyOf);
}

/** Order is left out: the server only appends, so what an undo puts back comes last. */
export function sameFacts(a: Fact[] = [], b: Fact[] = []): boolean {
  const unordered = (fact: Fact): unknown =>
    'entity' in fact ? { ...fact.entity, observations: fact.entity.observations.toSorted() } : fact;
  const textOf = (facts: Fact[]): string => facts.map(unordered).map(canonical).sort().join('\n');
  return textOf(a) === textOf(b);
}

export function changesBetween(before: Fact[], after: Fact[]): Change[] {
  const [was, is] = [byKey(before), byKey(after)];
  return [...new Set([...was.keys(), ...is.keys()])]
    .map((key) => ({ key, before: was.get(key) ?? [], after: is.get(key) ?? [] }))
    .filter((change) => !sameFacts(change.before, change.after));
}

export const entitiesIn = (facts: Fact[]): Entity[] => facts.flatMap((fact) => ('entity' in fact ? [fact.entity] : []));
export const relationsIn = (facts: Fact[]): Relation[] =>
  facts.flatMap((fact) => ('relation' in fact ? [fact.relation] : []));

/** By entity. */
export function observationsIn(facts: Fact[]): [string, string[]][] {
  const observed = groupBy(
    facts.filter((fact) => 'about' in fact),
    ({ about }) => about,
  );
  return [...observed].map(([about, group]) => [about, group.map(({ observation }) => observation)]);
}

/** Whether deleting these entities deletes the relation too. */
export const touches = ({ from, to }: Relation, names: Set<string>): boolean => names.has(from) || names.has(to);

export const displayName = (name: string): string => clip(oneLine(name), 40);

export function displayFact(fact: Fact): string {
  if ('entity' in fact) return `the entity ${displayName(fact.entity.name)}`;
  if ('about' in fact) return `an observation about ${displayName(fact.about)}`;
  return `the relation from ${displayName(fact.relation.from)} to ${displayName(fact.relation.to)}`;
}

/** "the entity Acme and 2 relations" */
export function displayFacts(facts: Fact[]): string {
  const observed = observationsIn(facts);
  const about = observed.length === 1 ? ` about ${displayName(observed[0]?.[0] ?? '')}` : '';
  const nouns = { entity: 'entities', relation: 'relations', about: `observations${about}` };
  const parts = Object.entries(nouns).flatMap(([kind, noun]) => {
    const [first, ...others] = facts.filter((fact) => kind in fact);
    return first ? [others.length > 0 ? `${others.length + 1} ${noun}` : displayFact(first)] : [];
  });
  return parts.join(' and ') || 'nothing';
}

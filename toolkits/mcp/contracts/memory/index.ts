// The contract of @modelcontextprotocol/server-memory.
import { plural } from '../../../../contract/common/text.js';
import type { HookContext } from '../../../../contract/tool.js';
import type { CallToolResult, Contract, Upstream } from '../../contract.js';
import { type GraphWrite, graphWrite } from './write.js';
import {
  byKey,
  entitiesIn,
  type Entity,
  entitySchema,
  type Fact,
  type Graph,
  keyOf,
  type Relation,
  relationKey,
  relationSchema,
  relationsIn,
  displayName,
  touches,
} from './graph.js';
import { answerOf, applicable, type ToolRule } from '../server.js';

type Addition = { entityName: string; contents: string[] };
type Deletion = { entityName: string; observations: string[] };

const listed = (field: string, items: unknown[]): CallToolResult =>
  answerOf(JSON.stringify(items, null, 2), { [field]: items });

function deleting<Args>(what: string, scope: GraphWrite<Args>['scope']): GraphWrite<Args> {
  const message = `${what} deleted successfully`;
  return { scope, apply: () => [], answer: () => answerOf(message, { success: true, message }) };
}

function adding(before: Fact[], facts: Fact[]): Fact[] {
  const existing = byKey(before);
  return [...before, ...facts.filter((fact) => !existing.has(keyOf(fact)))];
}

function entitiesNamed(wanted: string[], { entities, relations }: Graph): Fact[] {
  const names = new Set(wanted);
  return [
    ...entities.filter(({ name }) => names.has(name)).map((entity) => ({ entity })),
    ...relations.filter((relation) => touches(relation, names)).map((relation) => ({ relation })),
  ];
}

function relationsAmong({ relations: wanted }: { relations: Relation[] }, { relations }: Graph): Fact[] {
  const keys = new Set(wanted.map(relationKey));
  return relations.filter((relation) => keys.has(relationKey(relation))).map((relation) => ({ relation }));
}

const observationFacts = (about: string, texts: string[]): Fact[] =>
  texts.map((observation) => ({ about, observation }));

/** Of two entities with one name, the server changes the first. */
function observationsAmong(wanted: Deletion[], { entities }: Graph): Fact[] {
  const keys = byKey(wanted.flatMap(({ entityName, observations }) => observationFacts(entityName, observations)));
  return [...new Set(wanted.map(({ entityName }) => entityName))]
    .flatMap((about) => observationFacts(about, entities.find(({ name }) => name === about)?.observations ?? []))
    .filter((fact) => keys.has(keyOf(fact)));
}

const createEntities: GraphWrite<{ entities: Entity[] }> = {
  scope: ({ entities }, graph) =>
    entitiesNamed(
      entities.map(({ name }) => name),
      graph,
    ),
  apply: ({ entities }, before) =>
    adding(
      before,
      entities.map((each) => ({ entity: entitySchema.parse(each) })),
    ),
  answer: (_args, added) => listed('entities', entitiesIn(added)),
  narrow: (added) => ({ entities: added as Entity[] }),
};

const createRelations: GraphWrite<{ relations: Relation[] }> = {
  scope: relationsAmong,
  apply: ({ relations }, before) =>
    adding(
      before,
      relations.map((each) => ({ relation: relationSchema.parse(each) })),
    ),
  answer: (_args, added) => listed('relations', relationsIn(added)),
  narrow: (added) => ({ relations: added as Relation[] }),
};

const addObservations: GraphWrite<{ observations: Addition[] }> = {
  scope: ({ observations }, graph) =>
    observationsAmong(
      observations.map(({ entityName, contents }) => ({ entityName, observations: contents })),
      graph,
    ),
  apply: ({ observations }, before) =>
    observations.reduce(
      (facts, { entityName, contents }) => adding(facts, observationFacts(entityName, contents)),
      before,
    ),
  answer({ observations }, added) {
    const unreported = new Set(added.map(keyOf));
    const results = observations.map(({ entityName: about, contents }) => {
      const addedObservations = contents.filter((observation) => unreported.has(keyOf({ about, observation })));
      for (const observation of contents) unreported.delete(keyOf({ about, observation }));
      return { entityName: about, addedObservations };
    });
    return listed('results', results);
  },
  narrow: (results) => ({
    observations: (results as { entityName: string; addedObservations: string[] }[]).map(
      ({ entityName, addedObservations }) => ({ entityName, contents: addedObservations }),
    ),
  }),
  fails: ({ observations }, { entities }) =>
    observations.some(({ entityName }) => !entities.some(({ name }) => name === entityName)),
};

const deleteEntities = deleting<{ entityNames: string[] }>('Entities', (args, graph) =>
  entitiesNamed(args.entityNames, graph),
);
const deleteObservations = deleting<{ deletions: Deletion[] }>('Observations', (args, graph) =>
  observationsAmong(args.deletions, graph),
);

const RELATION = ['relations', 'from', 'to', 'relationType'];
const writing =
  <Args>(takes: string[], write: GraphWrite<Args>) =>
  (upstream: Upstream, name: string): ToolRule => [takes, graphWrite(upstream, name, write)];

const WRITES = {
  create_entities: writing(['entities', 'name', 'entityType', 'observations'], createEntities),
  create_relations: writing(RELATION, createRelations),
  add_observations: writing(['observations', 'entityName', 'contents'], addObservations),
  delete_entities: writing(['entityNames'], deleteEntities),
  delete_relations: writing(RELATION, deleting('Relations', relationsAmong)),
  delete_observations: writing(['deletions', 'entityName', 'observations'], deleteObservations),
};
export const MEMORY_WRITES = Object.keys(WRITES);

const reading = (
  takes: string[],
  describe: (call: HookContext<{ query: string; names: string[] }>) => string,
): ToolRule => [takes, { reversibility: 'read', describe }];

const READS = {
  read_graph: reading([], () => 'Read the whole memory'),
  search_nodes: reading(['query'], ({ args }) => `Search the memory for ${displayName(args.query)}`),
  open_nodes: reading(['names'], ({ args }) => `Look up ${plural(args.names.length, 'name')} in the memory`),
};

export const memory: Contract = (upstream) => {
  const rules = Object.entries(WRITES).map(([name, rule]) => [name, rule(upstream, name)] as const);
  const writes = applicable(upstream, Object.fromEntries(rules));
  // Each write is undone by the others, so if one takes something new, an undo could lose it.
  return { ...applicable(upstream, READS), ...(Object.keys(writes).length === MEMORY_WRITES.length && writes) };
};

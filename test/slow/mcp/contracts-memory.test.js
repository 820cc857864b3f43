import { expect, test } from 'vitest';
import { toolkitContract } from '../../support/toolkits/contract.js';
import { sagas, step, world } from '../../support/toolkits/files-world.js';
import {
  commandOf,
  entity,
  GRAPH,
  memoryIn,
  relation,
  start,
  toolsOf,
  unordered,
  writesOf,
} from '../../support/mcp/contracts-servers.js';

const create = (...entities) => step('create_entities', { entities });
const relate = (...relations) => step('create_relations', { relations });
const note = (entityName, ...contents) => step('add_observations', { observations: [{ entityName, contents }] });
const forget = (...entityNames) => step('delete_entities', { entityNames });

async function served() {
  const made = world();
  made.put('memory.jsonl', GRAPH);
  const upstream = await start(commandOf('memory'), made.base, memoryIn(made.root));
  const person = ({ tool, args }) => upstream.call(tool, args);
  return { ...made, upstream, person, observe: () => unordered(made.text('memory.jsonl')) };
}

async function setUp() {
  const made = await served();
  return { ...made, ...(await sagas(made, await toolsOf(made.upstream))) };
}

toolkitContract('the memory server', async () => {
  const { upstream, blobs, observe } = await served();
  const steps = [
    create(entity('Acme', 'skipped'), entity('Initech', 'one'), entity('Initech', 'two')),
    relate(relation('Acme', 'Globex'), relation('Initech', 'Globex')),
    note('Acme', 'old', 'twice', 'twice'),
    step('delete_observations', { deletions: [{ entityName: 'Acme', observations: ['old', 'twice', 'absent'] }] }),
    step('delete_relations', { relations: [relation('Globex', 'Acme'), relation('Globex', 'Nobody')] }),
    forget('Acme', 'Initech', 'Nobody'),
  ];
  return { config: { tools: await writesOf(upstream), blobs }, plan: { steps }, observe };
});

test("an undo takes back only what its call added, and keeps a person's other edits", async () => {
  const { person, observe, run, undo } = await setUp();
  const ledger = await run(create(entity('Acme'), entity('Hooli')), note('Globex', 'small', 'growing'));
  expect(ledger.steps.map(({ call }) => call.summary)).toEqual([
    'Remember the entity Hooli',
    'Remember an observation about Globex',
  ]);
  await person(note('Acme', 'theirs'));
  await person(note('Globex', 'theirs'));
  expect((await undo(ledger)).status).toBe('undone');
  expect(observe()).toEqual(unordered(GRAPH.replace('"old"', '"old","theirs"').replace('"small"', '"small","theirs"')));
});

test('an undo that would lose what a person has added is a conflict', async () => {
  const { person, observe, run, undo } = await setUp();
  for (const [call, theirs] of [
    [create(entity('Hooli')), note('Hooli', 'theirs')],
    [create(entity('Umbrella')), relate(relation('Acme', 'Umbrella'))],
    [forget('Globex'), create(entity('Globex', 'theirs'))],
  ]) {
    const ledger = await run(call);
    await person(theirs);
    const left = observe();
    expect((await undo(ledger)).stuck.cause).toBe('conflict');
    expect(observe()).toEqual(left);
  }
});

test('a fact that another saga took back is not counted as undone, and can be undone once it returns', async () => {
  const { observe, run, undo } = await setUp();
  const a = await run(create(entity('Hooli'), entity('Umbrella')));
  const b = await run(forget('Hooli'));
  expect(await undo(a)).toMatchObject({
    status: 'partly-undone',
    steps: [{ state: 'kept', undo: { alreadyBack: ['the entity Hooli'] } }],
  });
  expect([(await undo(b)).status, observe().join()]).toEqual(['undone', expect.stringContaining('Hooli')]);
  expect([(await undo(a)).status, observe()]).toEqual(['undone', unordered(GRAPH)]);
});

test('sagas that write at once lose nothing, and a call that the server rejects fails', async () => {
  const { observe, run } = await setUp();
  const names = ['A', 'B', 'C', 'D'];
  const [rejected] = await Promise.all([run(note('Nobody', 'x')), ...names.map((name) => run(create(entity(name))))]);
  expect(rejected.steps[0]).toMatchObject({ state: 'failed', attempts: [{ outcome: 'refused' }] });
  expect(
    observe()
      .filter((line) => !unordered(GRAPH).includes(line))
      .map((line) => JSON.parse(line).name),
  ).toEqual(names);
});

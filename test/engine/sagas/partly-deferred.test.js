import { expect, test } from 'vitest';
import { deferred } from 'takeback';
import { reaches } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';
import { batchWorld, INSERT } from '../../support/sagas/batch.js';

/** Each job inserts two rows at once, and is then deferred. */
async function start(fields = () => ({})) {
  const tokens = [];
  const run =
    (world) =>
    ({ args, done, completionToken }) => {
      const next = args.ids.filter((id) => !done?.ids.includes(id)).slice(0, 2);
      world.rows.push(...next);
      tokens.push(completionToken);
      return deferred({ within: '2h' });
    };
  const { world, tools } = batchWorld({ with: (world) => ({ run: run(world), ...fields(world) }) });
  const { takeback, ops } = await inMemory({ tools });
  return { world, tokens, takeback, ops, saga: await takeback.start({ steps: [INSERT] }) };
}

const hasPolled = ({ steps }) => steps[0]?.checks.some(({ answer }) => answer === 'partly');

test('a job that shows a part is waited for, and past its deadline a person decides', async () => {
  const { world, tokens, takeback, saga, ops } = await start();
  await takeback.advance('3h');
  await reaches(saga, ({ status }) => status === 'stuck');
  expect([world.rows, tokens.length]).toEqual([[1, 2], 1]);
  await ops.resolve(saga.id, { as: 'partly', result: { ids: [1, 2] }, by: 'Ana', reason: 'the job died' });
  await reaches(saga, ({ status }) => status === 'completed');
  expect([world.rows, new Set(tokens).size]).toEqual([[1, 2, 3, 4], 2]);
});

test('a job that its provider has ended halfway is finished at once', async () => {
  const lookup = (world) => () =>
    world.rows.length < 4 ? { partly: { ids: [...world.rows] }, refused: 'the job failed' } : { result: INSERT.args };
  const { world, saga } = await start((world) => ({ lookup: lookup(world) }));
  await reaches(saga, ({ status }) => status === 'completed');
  const [first, ...others] = (await saga.ledger()).steps[0].attempts;
  expect([world.rows, first.outcome, others.map(({ outcome }) => outcome)]).toEqual([[1, 2, 3, 4], 'partly', ['ok']]);
});

test('a refusal of a job that has done a part is not taken for "nothing happened", nor for the answer to the rest', async () => {
  const lookup = (world) => () => ({ partly: { ids: [...world.rows] } });
  const { world, tokens, takeback, saga } = await start((world) => ({ lookup: lookup(world) }));
  await reaches(saga, hasPolled);
  await takeback.complete(tokens[0], { refused: 'row 3 timed out' });
  await reaches(saga, () => tokens.length === 2);
  await takeback.complete(tokens[1], { result: INSERT.args });
  await reaches(saga, ({ status }) => status === 'completed');
  expect([world.rows, (await saga.ledger()).ignored]).toEqual([[1, 2, 3, 4], []]);
});

test('a tool that cannot go on does not fail with its part still there', async () => {
  const { world, tokens, takeback, saga } = await start(() => ({ resumable: false }));
  await reaches(saga, hasPolled);
  await takeback.complete(tokens[0], { refused: 'row 3 timed out' });
  await reaches(saga, ({ status }) => status === 'undone');
  expect([world.removed, world.rows]).toEqual([[1, 2], []]);
});

import { randomBytes } from 'node:crypto';
import { connect } from 'takeback/client';
import { embed } from 'takeback/embedded';
import { expect, onTestFinished, test } from 'vitest';
import { newNamespace } from '../../support/console/support.js';
import { silent } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { checkSearch, idsOf, pagesOf } from '../../support/search.js';

async function shop({ more = [], ...options } = {}) {
  const [place, { tool }] = await Promise.all([newNamespace(), startProvider()]);
  const tools = [
    tool('send', { reversibility: 'irreversible' }),
    ...['charge', 'charge.later', ...more].map((name) => tool(name)),
  ];
  const takeback = await embed({ tools, taskQueue: 'shop' }, { ...place, logger: silent, ...options });
  onTestFinished(() => takeback.disconnect());
  return { takeback, place };
}

const found = (takeback, filter) => expect.poll(async () => idsOf(await takeback.list(filter)), { timeout: 30_000 });

test('the server finds what the test client does, with encryption on', { timeout: 120_000 }, async () => {
  const { takeback } = await shop({ encryptionKeys: `k1:${randomBytes(32).toString('base64')}` });
  await checkSearch(takeback);
  // The server did the narrowing: a namespace without the attributes would refuse this.
  expect((await takeback.temporal.workflow.count("TakebackTool = 'charge.later'")).count).toBe(1);
});

test(
  'it finds a plan that no worker has begun, a tool past the index, and a saga that continued as new',
  { timeout: 120_000 },
  async () => {
    const more = Array.from({ length: 40 }, (_, at) => `warehouse.${'x'.repeat(45)}${at}`);
    const { takeback, place } = await shop({ more });
    const idle = await connect({ ...place, taskQueue: 'idle' });
    onTestFinished(() => idle.disconnect());
    await idle.start({ id: 'queued', ...plan('charge:a') }, { agent: 'rogue-bot' });
    await found(takeback, { agent: 'rogue-bot' }).toEqual(['queued']);
    await found(takeback, { agent: 'other-bot' }).toEqual([]);

    await (
      await takeback.start({ id: 'wide', ...plan('send:first', ...more.map((name, at) => `${name}:s${at}`)) })
    ).wait();
    await found(takeback, { tool: more.at(-1) }).toEqual(['wide']);
    expect(await pagesOf(takeback, { limit: 1 })).toEqual([['wide'], ['queued']]);
  },
);

import { z } from 'takeback';
import { expect, test } from 'vitest';
import { reaches, serve, unique } from '../../support/harness.js';
import { startProvider } from '../../support/provider.js';
import { setUpGroups } from '../../support/sagas/groups.js';

const setUp = (config) => setUpGroups(serve, config);

test('independent steps are at the provider together, and the next step waits for all of them', async () => {
  const { provider, start, hold } = await setUp();
  const [a, b] = [hold('a'), hold('b')];
  const saga = await start(['add:a', 'add:b', 'add:c'], 'add:d');
  await Promise.all([a.arrived, b.arrived]);
  await reaches(saga, ({ steps }) => steps[2]?.state === 'confirmed');
  b.release();
  await reaches(saga, ({ steps }) => steps[1]?.state === 'confirmed');
  a.release();
  expect((await saga.wait()).status).toBe('completed');
  expect(provider.record).toEqual(['add c', 'add b', 'add a', 'add d']);
});

test('the largest group runs with values that together are more than one message to Temporal holds', async () => {
  const provider = await startProvider();
  const text = 'x'.repeat(16_000);
  const input = z.object({ name: z.string(), text: z.string() });
  const write = provider.tool('write', { input, resources: ({ args }) => [args.name], snapshot: () => text });
  const { takeback } = await serve({ tools: [write] });
  const parallel = Array.from({ length: 50 }, (_, n) => ({ tool: 'write', args: { name: `file-${n}`, text } }));
  const { status, reason } = await (await takeback.start([{ parallel }])).wait({ timeout: '30s' });
  expect({ status, reason }).toEqual({ status: 'completed' });
  expect(provider.record).toHaveLength(50);
});

test('a group that is prepared on another queue, from large results, fits the messages to Temporal', async () => {
  const provider = await startProvider();
  const read = { name: 'read', reversibility: 'read', run: ({ step }) => ({ step, text: 'x'.repeat(15_000) }) };
  const input = z.object({ name: z.string(), from: z.array(z.string()) });
  const write = provider.tool('write', { input, queue: unique('far'), resources: ({ args }) => [args.name] });
  const { takeback } = await serve({ tools: [read, write] });
  const reads = [...'abcdefg'].map((id) => ({ id, tool: 'read' }));
  const from = reads.map(({ id }) => ({ $from: `${id}.step` }));
  const parallel = Array.from({ length: 50 }, (_, n) => ({ tool: 'write', args: { name: `file-${n}`, from } }));
  const { status, reason } = await (await takeback.start([...reads, { parallel }])).wait({ timeout: '40s' });
  expect({ status, reason }).toEqual({ status: 'completed' });
  expect(provider.record).toHaveLength(50);
});

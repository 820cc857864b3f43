import { expect, test } from 'vitest';
import { readable } from '../../../dist/apps/console/front-door/readable.js';
import { sagaDetails } from '../../../dist/contract/wording/details.js';
import { linkOf } from '../../../dist/client/takeback.js';
import { commandOf, offeredSignals } from '../../../dist/workflows/machine/index.js';
import { inMemory } from '../../support/in-memory.js';
import { plan, startProvider } from '../../support/provider.js';

async function park(steps, script = () => {}) {
  const provider = await startProvider();
  script(provider);
  const { takeback } = await inMemory({
    tools: [provider.tool('add'), provider.tool('send', { reversibility: 'irreversible' })],
  });
  const saga = await takeback.start(steps);
  const link = linkOf(takeback);
  const signal = (name, data) => link.backend.signal(saga.id, name, data).then(() => saga.wait());
  return { provider, link, signal, ledger: await saga.wait() };
}

test("a gate's signals come first, and say what data they take", async () => {
  const { ledger } = await park(plan('send:a'));
  const [{ code }] = ledger.gates;
  expect(offeredSignals(ledger).slice(0, 2)).toEqual([
    { name: `approve send (${code})`, description: expect.stringMatching(/"reason": "TEXT".*"args"/) },
    { name: `reject send (${code})`, description: expect.stringContaining('"reason": "TEXT"') },
  ]);
});

test('a bare approve and a placeholder do nothing and the details say so; plain text is a reason', async () => {
  const { provider, ledger, signal } = await park(plan('add:a', 'send:b'));
  const [{ code }] = ledger.gates;
  await signal('approve');
  const details = sagaDetails(await signal(`approve send (${code})`, { by: 'NAME' }));
  expect(details).toMatch(/Signals that did nothing[^]*pick the signal[^]*placeholder NAME/);

  const ended = await signal(`reject send (${code})`, 'wrong customer');
  expect(ended.decisions.map(({ by, reason }) => [by, reason])).toEqual([[undefined, 'wrong customer']]);
  expect(provider.record).toEqual(['add a', 'remove a']);
});

test('a saga of format 1 reads a signal as its history did', () => {
  const name = 'approve send (K7QF2M)';
  expect(commandOf(name, 'Ana', 1)).toEqual({ action: 'approve', gate: 'K7QF2M', by: 'Ana' });
  expect(commandOf(name, { by: 'NAME' }, 1)).toMatchObject({ by: 'NAME' });
  expect(commandOf(name, { args: {} }, 1)).toContain('too old');
});

test('the details say what each owed undo does', async () => {
  const { ledger } = await park(plan('add:a', 'add:b', 'add:c'), (provider) => {
    provider.fail('add c', 400);
    provider.fail('remove b', 403);
  });
  expect(sagaDetails(ledger)).toMatch(/still owed.*\n\n- `a`: ` Undo: Add a `/);
});

test("a plan's goal is shown as the worker masked it", async () => {
  const { link, ledger } = await park({ goal: 'Use [redacted]', ...plan('send:a') });
  const sent = { goal: 'Use what-only-the-worker-knows', ...plan('send:a') };
  const payload = { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from(JSON.stringify(sent)) };
  expect(JSON.parse((await readable(link, payload, ledger)).data).goal).toBe('Use [redacted]');
  expect(sagaDetails(ledger)).toContain('Goal: `Use [redacted]`');
});

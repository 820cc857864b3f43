// A plan's step can take effect after a call with a higher number. `to` goes by order of effect.
import { operator } from 'takeback/operator';
import { expect, test } from 'vitest';
import { applyCommand, carryOver, previewUnwind } from '../../../dist/workflows/machine/index.js';
import { by, openShop } from '../../support/live/shop.js';
import { stepsOf, write } from '../../support/tree/support.js';

/** The writes take effect in the order step-4, step-1, step-2. Step 3 is a read. */
async function overtaken() {
  const shop = await openShop();
  const { live, takeback } = shop;
  await live.plan([{ ...write('news', 'plan'), tool: 'careful' }, write('home', 'plan')]);
  await live.call('read', { name: 'home' });
  await shop.write('home', 'call');
  await takeback.advance('1s');
  await live.confirm((await live.ledger()).gates[0].code, by);
  await takeback.advance('1s');
  expect(shop.read('home')).toBe('plan');
  return shop;
}

test.each([
  ['open', 'step-4', null, null],
  ['closed', 'step-4', null, null],
  ['open', 'step-2', 'call', 'plan'],
  ['closed', 'step-2', 'call', 'plan'],
  ['closed', 'step-3', null, null],
])('the undo of a saga that is %s, back to %s, takes all that came after it', async (state, to, home, news) => {
  const { live, takeback, read } = await overtaken();
  if (state === 'closed') await live.close();
  await operator(takeback).undo(live.id, { to, ...by });
  await takeback.advance('1m');
  expect([read('home'), read('news'), (await live.ledger()).stuck]).toEqual([home, news, undefined]);
});

async function closedAndAsked(...commands) {
  const { live, takeback } = await overtaken();
  await live.close();
  const env = { now: takeback.now().getTime(), random: () => 0 };
  const ask = (ledger, command) => applyCommand(ledger, { action: 'undo', ...by, ...command }, 'update', env).ledger;
  return { ledger: commands.reduce(ask, await live.ledger()), now: env.now };
}

test('of two requests, the one that goes further back wins, without the force of the other', async () => {
  const { ledger } = await closedAndAsked({ to: 'step-2', force: true }, { to: 'step-4' }, { to: 'step-1' });
  expect([ledger.stop.to, ledger.stop.force]).toEqual(['step-4', undefined]);
});

test.each([
  ['a running saga', true, ['step-2', 'step-1', 'step-4']],
  ['a history from before the change', false, ['step-4']],
])('in format 1, %s keeps its own range', async (_name, isPatched, expected) => {
  const { ledger, now } = await closedAndAsked();
  const old = { ...ledger, format: 1, live: { ...ledger.live, branches: undefined } };
  const env = { now, random: () => 0, patched: () => isPatched };
  const asked = applyCommand(old, { action: 'undo', to: 'step-4', ...by }, 'update', env).ledger;
  expect(stepsOf(previewUnwind(asked, now).undo)).toEqual(expected);
});

test('a run that holds only some of the steps unwinds the same range', async () => {
  const { ledger, now } = await closedAndAsked({ to: 'step-4' });
  const { ledger: next, archive } = carryOver(ledger, undefined, now, 1);
  expect([archive.summary.unwind.steps, stepsOf(previewUnwind(next, now).undo)[0]]).toEqual([['step-2'], 'step-2']);
});

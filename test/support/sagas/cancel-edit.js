import { expect, onTestFinished } from 'vitest';
import { payAndFile, payments } from './payments.js';

/** `start` takes a config, and gives `{ takeback, ops }`. */
export async function checkCancelDuringEdit(start) {
  let [asked, answer] = [];
  const isAsked = new Promise((resolve) => (asked = resolve));
  const hung = new Promise((resolve) => (answer = resolve));
  const guards = { slow: ({ args }) => args.to === 'slow' && (asked(), hung) };
  const { sent, tools } = payments({ guards, timeout: '10m' });
  const { takeback, ops } = await start({ tools });
  onTestFinished(() => answer(false));
  const saga = await takeback.start(payAndFile({ to: 'acme', cents: 900 }));
  const [{ code }] = (await saga.wait()).gates;
  const edited = ops
    .approve(saga.id, { gate: code, by: 'Ana', args: { to: 'slow', cents: 1 } })
    .catch((error) => error);
  await isAsked;
  await ops.cancel(saga.id, { by: 'Ben' });
  expect(await edited).toMatchObject({ code: 'refused' });
  expect(await saga.wait()).toMatchObject({ gates: [], stop: { cause: 'cancelled' } });
  expect(sent).toEqual([]);
}

// What another worker's activity gets when there are encryption keys.
import { activityTool } from 'takeback';
import { dataConverter } from 'takeback/client';
import { expect, inject, test } from 'vitest';
import { newStock, reserving, thereAndBack, warehouse } from '../../support/activities/stock.js';
import { serve, until } from '../../support/harness.js';
import { canary, leaks, newKey, newNamespace, rawRecords } from '../../support/secrets/search.js';

async function withKeys(fields, sharesCodec) {
  const [stock, encryptionKeys] = [newStock(), newKey('a')];
  const server = { address: inject('temporal').address, namespace: await newNamespace() };
  const { takeback } = await serve({ tools: [activityTool({ ...stock.fields, ...fields })], encryptionKeys }, server);
  await warehouse({ ...server, ...stock, dataConverter: sharesCodec ? dataConverter(encryptionKeys) : undefined });
  return { takeback, stock };
}

test('with keys, a worker that shares the codec gets its arguments, and history shows none', async () => {
  const [{ takeback, stock }, sku] = [await withKeys({}, true), canary()];
  await thereAndBack(takeback, stock, sku);
  const written = async () => {
    const records = await rawRecords(takeback.temporal);
    return records.rows.filter(({ type }) => type.name === 'takebackActivity').length === 2 && records;
  };
  expect(leaks(await until(written))).toEqual([]);
});

test('with keys, a plain worker runs nothing, and the failure names the next step', async () => {
  const { takeback, stock } = await withKeys({ retry: { attempts: 1 } });
  const { steps } = await (await takeback.start(reserving({ sku: 'a' }))).wait();
  expect([steps[0].state, stock.world()]).toEqual(['failed', []]);
  expect(steps[0].reason).toContain('plaintext: true');
});

test('with keys and plaintext, a plain worker is enough', async () => {
  const { takeback, stock } = await withKeys({ plaintext: true });
  await thereAndBack(takeback, stock, 'a');
});

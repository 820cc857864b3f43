// A console over a namespace of its own, since its lists show every saga there, and a shop for it to watch.
import { Client, Connection } from '@temporalio/client';
import { embed } from 'takeback/embedded';
import { operator } from 'takeback/operator';
import { testClient } from 'takeback/testing';
import { expect, inject, onTestFinished } from 'vitest';
import { startConsole } from '../../../dist/apps/console/index.js';
import { silent, unique, until } from '../harness.js';
import { startProvider } from '../provider.js';

export async function newNamespace() {
  const { address } = inject('temporal');
  const namespace = unique('console');
  const connection = await Connection.connect({ address });
  const client = new Client({ connection, namespace });
  await client.workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod: { seconds: 86_400 } });
  await until(() => client.workflow.count().catch(() => undefined));
  await connection.close();
  return { address, namespace };
}

/** `config` is given the provider, and returns more of the config. With no `place` it runs in memory. The caller closes it. */
export async function openShop(place, provider, config = () => ({})) {
  const { tools = [], ...rest } = config(provider);
  const all = [
    provider.tool('charge', { owner: 'payments', retry: { attempts: 2, initial: 10, max: 10 } }),
    provider.tool('send', { reversibility: 'irreversible' }),
    ...tools,
  ];
  const shop = { tools: all, taskQueue: 'shop', ...rest };
  return place ? embed(shop, { ...place, logger: silent }) : testClient(shop);
}

export async function serveConsole(takeback, { credential, ...options } = {}) {
  const errors = [];
  const onError = (error) => errors.push(error);
  const running = await startConsole(takeback, operator(takeback, { credential }), { port: 0, onError, ...options });
  onTestFinished(async () => {
    await running.close();
    expect(errors).toEqual([]);
  });
  return { ...running, token: running.link.split('=')[1] };
}

/** For the running test alone. `start` resolves to the saga once it rests. */
export async function startShop({ config, inMemory, ...options } = {}) {
  const [place, provider] = await Promise.all([inMemory ? undefined : newNamespace(), startProvider()]);
  const takeback = await openShop(place, provider, config);
  onTestFinished(() => takeback.disconnect());
  async function start(id, plan, identity = { agent: 'shop-bot' }) {
    const saga = await takeback.start({ id, ...plan }, identity);
    await saga.wait();
    return saga;
  }
  return { place, provider, takeback, start, ops: operator(takeback), ...(await serveConsole(takeback, options)) };
}

/** In memory, `wait` gives up on a saga that rests at a gate, and a click may still be on its way. */
export async function ended(saga) {
  await until(async () => (await saga.ledger()).endedAt, 60_000);
  return saga.wait({ until: 'end' });
}
export const gateOf = async (saga) => (await saga.ledger()).gates[0].code;

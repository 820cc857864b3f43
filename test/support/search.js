// What a search must find. The same cases run in memory and on a server, so that the two agree.
import { setTimeout as sleep } from 'node:timers/promises';
import { operator } from 'takeback/operator';
import { expect } from 'vitest';
import { plan } from './provider.js';

export const idsOf = (sagas) => sagas.map(({ id }) => id);

export async function pagesOf(takeback, filter) {
  const pages = [];
  let after;
  do {
    const { sagas, next } = await takeback.search({ ...filter, after });
    pages.push(idsOf(sagas));
    after = next;
  } while (after);
  return pages;
}

const ODD = 'it\'s "a\\b" 100%_';

/** `takeback` has the tools `charge`, `charge.later` and the irreversible `send`, and no saga yet. */
export async function checkSearch(takeback) {
  async function run(id, steps, agent = 'shop-bot') {
    const ledger = await (await takeback.start({ id, ...plan(...steps) }, { agent })).wait();
    // No two sagas end in the same millisecond.
    await sleep(3);
    return ledger;
  }
  await run('order-1', ['charge:a']);
  await run('order-10', ['charge:b']);
  const middle = await run('Order-11', ['charge.later:c'], 'rogue-bot');
  await run('order-100', ['charge:d'], 'rogue-bot');
  await run(ODD, ['charge:e'], ODD);
  await run('order-12', ['send:f']);
  await run('mail', ['send:g'], 'rogue-bot');
  // Its follow-up gives it a second row in Temporal's list.
  await operator(takeback).undo('order-10', { by: 'ana' });
  await takeback.get('order-10').wait({ until: 'end' });

  const all = ['mail', 'order-12', 'order-10', ODD, 'order-100', 'Order-11', 'order-1'];
  const found = (filter) => expect.poll(async () => idsOf(await takeback.list(filter)), { timeout: 30_000 });
  await found({}).toEqual(all);
  await found({ status: 'awaiting-approval' }).toEqual(['mail', 'order-12']);
  await found({ status: 'undone' }).toEqual(['order-10']);
  const cases = [
    [{}, all],
    [{ id: 'order-1' }, ['order-1', 'order-12', 'order-10', 'order-100']],
    [{ id: 'order-10' }, ['order-10', 'order-100']],
    [{ id: 'order-1', agent: 'rogue-bot' }, ['order-100']],
    [{ id: 'order_' }, []],
    [{ id: 'it\'s "a' }, [ODD]],
    [{ id: ODD }, [ODD]],
    [{ id: "x' OR WorkflowId != 'x" }, []],
    [{ agent: ODD }, [ODD]],
    [{ agent: 'Rogue-bot' }, []],
    [{ agent: 'rogue-bot' }, ['mail', 'order-100', 'Order-11']],
    [{ tool: 'charge' }, ['order-10', ODD, 'order-100', 'order-1']],
    [{ tool: 'charge.later' }, ['Order-11']],
    [{ tool: ODD }, []],
    [{ status: 'completed' }, [ODD, 'order-100', 'Order-11', 'order-1']],
    [{ since: middle.endedAt }, all.slice(0, -1)],
    [{ until: middle.endedAt }, ['order-10', 'Order-11', 'order-1']],
    [{ since: new Date(middle.startedAt), until: middle.endedAt, status: 'undone' }, ['order-10']],
    [{ since: '1h', tool: 'send', agent: 'shop-bot', status: 'awaiting-approval' }, ['order-12']],
  ];
  for (const [filter, ids] of cases) {
    expect(idsOf(await takeback.list(filter)), JSON.stringify(filter)).toEqual(ids);
    const oneEach = ids.length > 0 ? ids.map((id) => [id]) : [[]];
    expect(await pagesOf(takeback, { ...filter, limit: 1 }), JSON.stringify(filter)).toEqual(oneEach);
  }

  // A saga that starts between two pages moves none of the others.
  const first = await takeback.search({ limit: 3 });
  await run('late', ['send:h']);
  await found({ limit: 1 }).toEqual(['late']);
  const second = await takeback.search({ limit: 4, after: first.next });
  expect([idsOf(first.sagas), idsOf(second.sagas), second.next]).toEqual([all.slice(0, 3), all.slice(3), undefined]);
}

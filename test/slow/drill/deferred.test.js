import { once } from 'node:events';
import { createServer } from 'node:http';
import { deferred, defineTool } from 'takeback';
import { http } from 'takeback/http';
import { drill } from 'takeback/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { cellsOf, exceptionsOf, firstDifference } from '../../support/drill/cells.js';

const NOT_SENT = { 'deliver-twice': 'not-applicable', 'repeat-undo': 'not-applicable' };

/** A bank whose payouts and recalls are jobs. `send` is its webhook handler, which is called when a job ends. */
function bankWith({
  keys = true,
  takes = 30,
  send = (job, complete) => complete(job.token, job.answer),
  onAccept,
} = {}) {
  const bank = { payouts: [], jobs: [], stopped: false };
  let complete = () => Promise.resolve();
  const quietly = (token, answer) => complete(token, answer).catch(() => undefined);
  bank.webhooks = (takeback) => ((complete = takeback.complete), () => (bank.stopped = true));
  bank.start = (key, token, recalls) => {
    const known = keys && bank.jobs.find((job) => job.key === key);
    if (known) return known.id;
    const job = { id: `job-${bank.jobs.length}`, key, token };
    bank.jobs.push(job);
    onAccept?.(job, quietly);
    setTimeout(() => {
      bank.payouts = recalls ? bank.payouts.filter((id) => id !== recalls) : [...bank.payouts, job.id];
      job.answer = { result: { id: job.id } };
      send(job, quietly);
    }, takes);
    return job.id;
  };
  bank.find = ({ key }) => bank.jobs.find((job) => job.key === key);
  bank.reads = {
    lookup: (context) => (bank.find(context) ? (bank.find(context).answer ?? deferred({ within: '1h' })) : null),
    verifyUndo: (context) =>
      bank.find(context) ? 'answer' in bank.find(context) || deferred({ within: '1h' }) : false,
  };
  return bank;
}

function drillBank(bank, { within = '2h', ...overrides } = {}, options = {}) {
  const tool = defineTool({
    name: 'payout',
    reversibility: 'compensable',
    idempotency: 'key',
    run: ({ key, completionToken }) => deferred({ within, handle: bank.start(key, completionToken) }),
    undo: ({ key, completionToken, result }) =>
      deferred({ within, handle: bank.start(key, completionToken, result.id) }),
    ...overrides,
  });
  const observe = () => bank.payouts;
  return drill({ tools: [tool] }, [{ tool: 'payout' }], { observe, webhooks: bank.webhooks, ...options });
}

describe('correct tools', () => {
  test('with only webhooks pass, and a lost webhook needs a person', async () => {
    const bank = bankWith();
    const report = await drillBank(bank);
    expect(report).toMatchObject({ verdict: 'passed', leftBehind: [] });
    expect(exceptionsOf(report)).toEqual({ 'lose-completion': 'needs-person', 'lose-undo-completion': 'needs-person' });
    expect(bank).toMatchObject({ payouts: [], stopped: true });
    expect(bank.jobs).toHaveLength(14);
  });

  test('need no person if they can be polled too, also when each webhook comes twice', async () => {
    const bank = bankWith({ send: (job, complete) => [1, 2].map(() => complete(job.token, job.answer)) });
    const report = await drillBank(bank, bank.reads);
    expect(Object.values(cellsOf(report))).toEqual(Array(8).fill('passed'));
    expect(bank.payouts).toEqual([]);
  });

  test('that are only polled need no webhooks', async () => {
    const bank = bankWith({ keys: false });
    const report = await drillBank(
      bank,
      { ...bank.reads, idempotency: 'none', settleWithin: 1 },
      { webhooks: undefined },
    );
    expect(report.verdict).toBe('passed');
    expect(exceptionsOf(report)).toEqual(NOT_SENT);
    expect(bank.jobs).toHaveLength(10);
    expect(bank.payouts).toEqual([]);
  });

  test("of the REST toolkit have their job's address followed", async () => {
    const bank = bankWith();
    const server = createServer(({ method, url, headers }, response) => {
      const id = url.split('/')[2];
      if (method !== 'GET')
        return response.writeHead(202, { location: `/jobs/${bank.start(headers['idempotency-key'], '', id)}` }).end();
      const { answer } = bank.jobs.find((job) => job.id === id);
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ status: answer ? 'succeeded' : 'running', ...answer }));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const undo = { method: 'DELETE', path: '/payouts/{result.id}' };
    const calls = { payout: { method: 'POST', path: '/payouts', idempotency: 'key', undo } };
    const tools = http({ origin: `http://127.0.0.1:${server.address().port}`, calls });
    const report = await drill({ tools }, [{ tool: 'payout' }], { observe: () => bank.payouts });
    expect(Object.values(cellsOf(report))).toEqual(Array(8).fill('passed'));
    expect(bank.payouts).toEqual([]);
  });

  test('whose webhooks cannot reach the drill are no pass, and are sent only once', async () => {
    const bank = bankWith();
    const report = await drillBank(bank, {}, { webhooks: undefined });
    expect(report).toMatchObject({ verdict: 'incomplete', leftBehind: [{ certain: false }] });
    expect(report.unobserved[0].reason).toContain('give webhooks');
    expect(bank.jobs).toHaveLength(1);
  });
});

describe('mistakes', () => {
  const ID = { result: { id: 'job-0' } };
  test.each([
    [
      'a token that is not passed on',
      { send: (job, complete) => complete(job.key, job.answer) },
      {},
      /took effect, but got no answer.*No call of this drill has this/,
    ],
    [
      'a completion when the job is accepted',
      { takes: 150, send: () => {}, onAccept: (job, complete) => complete(job.token, { result: { id: job.id } }) },
      {},
      /answered before it took effect.*The handler/,
    ],
    [
      'two completions that differ',
      { send: (job, complete) => [job.answer, { ...ID, result: 0 }].map((each) => complete(job.token, each)) },
      {},
      /two completions that differ/,
    ],
    [
      'a refusal of a job that was done',
      { send: (job, complete) => complete(job.token, { refused: 'no' }) },
      {},
      /was refused, but changed the world/,
    ],
    ['a deadline that is too short', { takes: 150 }, { within: 10 }, /past its deadline.*`within`/],
    ['a key that the provider ignores', { keys: false }, {}, /deliver-twice.*claims idempotency 'key', but run/],
  ])('%s is found', async (_name, provider, tool, difference) => {
    const report = await drillBank(bankWith(provider), tool, { lag: 500 });
    expect(firstDifference(report)).toMatch(difference);
  });

  test.each([
    [
      'takes an accepted job for done',
      (bank) => (context) => (bank.find(context) ? { result: { id: bank.find(context).id } } : null),
      /answered before it took effect.*The tool's read/,
    ],
    [
      'says null while the job is working',
      (bank) => (context) => bank.find(context)?.answer ?? null,
      /lookup said that nothing had happened.*Return deferred/,
    ],
    [
      'needs the handle',
      (bank) =>
        ({ handle }) =>
          bank.jobs.find(({ id }) => id === handle)?.answer ?? null,
      /lookup said that nothing had happened.*by `key`/,
    ],
  ])('a lookup that %s is found', async (_name, lookup, difference) => {
    const bank = bankWith({ keys: false, takes: 100 });
    const tool = { ...bank.reads, lookup: lookup(bank), idempotency: 'none', settleWithin: 20 };
    expect(firstDifference(await drillBank(bank, tool, { webhooks: undefined }))).toMatch(difference);
  });
});

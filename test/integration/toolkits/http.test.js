import { http } from 'takeback/http';
import { expect, test } from 'vitest';
import { serve } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';
import { toolkitContract } from '../../support/toolkits/contract.js';
import { deskTools, startDesk, TOKEN } from '../../support/toolkits/http-desk.js';

const keyed = { defaults: { idempotency: 'key' } };
const open = (args) => ({ tool: 'desk.open', args: { title: 'Toner', ...args } });
const rename = (title) => ({ tool: 'desk.rename', args: { id: '1', title } });
const show = (id, note) => ({ tool: 'desk.show', args: { id, note } });
const outcomes = ({ steps }) => steps[0].attempts.map(({ outcome }) => outcome);
const loseAnswer = (handle, response) => void (handle(), response.destroy());

async function setUp(options, client = inMemory) {
  const desk = await startDesk();
  const { takeback, ops } = await client({ tools: deskTools(desk, options) });
  const run = async (...steps) => (await takeback.start({ steps })).wait();
  const undo = async ({ id }, scope) => {
    await ops.undo(id, { by: 'Ana', ...scope });
    return (await takeback.get(id)).wait();
  };
  return { desk, run, undo };
}

toolkitContract('HTTP', async () => {
  const desk = await startDesk();
  const steps = [show('1'), open(), rename('Scanner'), { tool: 'desk.remove', args: { id: '1' } }];
  return { config: { tools: deskTools(desk, keyed) }, plan: { steps }, observe: desk.titles };
});

test('a keyed call whose answer is lost is resent with the same bytes, and its undo has another key', async () => {
  const { desk, run, undo } = await setUp(keyed);
  desk.faults.POST.push(loseAnswer);
  const ledger = await run(open());
  expect(outcomes(ledger)).toEqual(['unknown', 'ok']);
  expect(ledger.steps[0].attempts[1]).toMatchObject({ status: 201, requestId: 'req-2' });
  expect(Object.values(desk.titles())).toEqual(['Printer', 'Toner']);

  expect((await undo(ledger)).status).toBe('undone');
  const [first, second, inverse] = desk.writes();
  expect(second).toEqual(first);
  expect(inverse.headers['idempotency-key']).not.toBe(first.headers['idempotency-key']);
  expect(desk.titles()).toEqual({ 1: 'Printer' });
});

test('a status is taken to mean that nothing happened only where it must, or is declared to', async () => {
  const { desk, run } = await setUp({ statuses: { 503: 'unavailable', 400: 'unknown' } });
  const expected = { 500: ['unknown'], 409: ['unknown'], 303: ['unknown'], 400: ['unknown'], 422: ['refused'] };
  for (const [status, attempts] of Object.entries({ ...expected, 503: ['unavailable', 'ok'] })) {
    desk.requests.length = 0;
    desk.faults.POST.push(() => ({ status: Number(status), headers: { location: '/v1/tickets' } }));
    expect(outcomes(await run(open())), status).toEqual(attempts);
    expect(desk.writes()).toHaveLength(attempts.length);
  }
  desk.stop();
  const down = await setUp();
  down.desk.stop();
  expect(outcomes(await down.run(open()))).toEqual(['unavailable', 'unavailable', 'unavailable']);
});

test('Retry-After is honoured, in seconds and as a date', async () => {
  // On the real server: after an unknown outcome the tool itself waits, in real time.
  const { desk, run } = await setUp(keyed, serve);
  const date = { date: 'Wed, 01 Jan 2020 00:00:00 GMT', 'retry-after': 'Wed, 01 Jan 2020 00:00:01 GMT' };
  desk.faults.POST.push(
    () => ({ status: 429, headers: date }),
    () => ({ status: 503, headers: { 'retry-after': '1' } }),
  );
  const ledger = await run(open());
  expect(outcomes(ledger)).toEqual(['unavailable', 'unknown', 'ok']);
  const [first, second, third] = ledger.steps[0].attempts.map(({ startedAt }) => Date.parse(startedAt));
  expect(Math.min(second - first, third - second)).toBeGreaterThanOrEqual(1000);
});

test('two writes to one resource unwind, each under the ETag of its moment', async () => {
  const { desk, run, undo } = await setUp();
  expect((await undo(await run(rename('A'), rename('B')))).status).toBe('undone');
  expect(desk.writes().map(({ headers }) => headers['if-match'])).toEqual(['"1"', '"2"', '"3"', '"4"']);
  expect(desk.titles()).toEqual({ 1: 'Printer' });
});

test('an edit just before the call, just after it, or just before the undo is never overwritten', async () => {
  const { desk, run, undo } = await setUp();
  const editFirst = (title) => (handle) => (desk.edit('1', title), handle());
  const conflict = { status: 'stuck', stuck: { cause: 'conflict' } };

  desk.faults.PUT.push(editFirst('first'));
  expect(outcomes(await run(rename('A')))).toEqual(['conflict']);
  expect(desk.titles()[1]).toBe('first');

  desk.faults.PUT.push((handle) => [handle(), desk.edit('1', 'second')][0]);
  expect(await undo(await run(rename('B')))).toMatchObject(conflict);
  expect(desk.titles()[1]).toBe('second');

  const ledger = await run(rename('C'));
  desk.faults.PUT.push(editFirst('third'));
  expect(await undo(ledger)).toMatchObject(conflict);
  expect(desk.titles()[1]).toBe('third');
  expect((await undo(ledger, { force: true })).status).toBe('undone');
  expect(desk.titles()[1]).toBe('second');
});

test("an agent's text stays text in the path, the query and a header", async () => {
  const { desk, run } = await setUp();
  const other = await startDesk();
  for (const text of ['../a', 'a/b?c=d&e#f', other.origin.replace('http:', ''), '%2e%2e', 'a\\b', '{args.id}']) {
    desk.edit(text, 'Odd');
    expect((await run(show(text, text))).steps[0].result.id).toBe(text);
    const { pathname, searchParams } = new URL(desk.requests.at(-1).url, desk.origin);
    expect([pathname, [...searchParams]]).toEqual([`/v1/tickets/${encodeURIComponent(text)}`, [['note', text]]]);
  }
  desk.requests.length = 0;
  for (const step of [show('..'), show(''), open({ note: 'a\r\nx-other: 1' })])
    expect((await run(step)).steps[0].state).toBe('failed');
  expect([...desk.requests, ...other.requests]).toEqual([]);
});

test('a read follows a redirect within the origin, and no other', async () => {
  const { desk, run } = await setUp();
  const other = await startDesk();
  const redirect = (location) => () => ({ status: 307, headers: { location } });
  desk.faults.GET.push(redirect('/v1/tickets/1'));
  expect((await run(show('old'))).steps[0].result.title).toBe('Printer');
  desk.faults.GET.push(redirect(`${other.origin}/v1/tickets/1`));
  expect((await run(show('old'))).steps[0].state).toBe('failed');
  expect(other.requests).toEqual([]);
});

test('a credential that the provider quotes does not reach the ledger', async () => {
  const { desk, run } = await setUp();
  const quote = (status) => () => ({ status, body: JSON.stringify({ title: `bad token ${TOKEN}` }) });
  desk.faults.GET.push(quote(401), quote(200), quote(200));
  const ledgers = [await run(show('1')), await run(show('1')), await run(rename('A'))];
  expect(ledgers[0].reason).toContain('bad token [redacted]');
  expect(ledgers[2].reason).toContain('holds a credential');
  expect(JSON.stringify(ledgers)).not.toContain(TOKEN);
  expect(desk.requests[0].headers.authorization).toBe(`Bearer ${TOKEN}`);
});

test('a 2xx whose body is malformed, too large or never ends has still happened', async () => {
  const { desk, run } = await setUp({ maxResponseBytes: 1000, defaults: { idempotency: 'key', timeout: '3s' } });
  const faults = {
    'not valid JSON': (handle) => ({ ...handle(), body: '{"id":' }),
    'larger than': (handle) => ({ ...handle(), body: JSON.stringify('x'.repeat(2000)) }),
    'could not be read': (handle, response) => void response.writeHead(handle().status).write('{'),
  };
  for (const [why, fault] of Object.entries(faults)) {
    desk.faults.POST.push(fault);
    const { steps } = await run(open());
    expect(steps[0]).toMatchObject({ state: 'confirmed', resultLost: expect.stringContaining(why) });
  }
  expect(desk.writes()).toHaveLength(3);
});

test('an id past 2^53 reaches the undo exactly, and lookup and verifyUndo can read the origin', async () => {
  const id = '9007199254740993';
  const file = {
    method: 'POST',
    path: '/tickets',
    body: ({ key }) => new URLSearchParams({ key }),
    undo: { method: 'DELETE', path: '/tickets/{result.id}' },
    async lookup({ get }) {
      const result = await get({ path: '/tickets/latest' });
      return result && { result };
    },
    verifyUndo: async ({ get }) => (await get({ path: '/tickets/{result.id}' })) === null,
  };
  const { desk, run, undo } = await setUp({ calls: { file } });
  desk.faults.POST.push((_handle, response) => loseAnswer(() => desk.edit(id, 'Big'), response));
  desk.faults.GET.push(() => ({ status: 200, body: `{"id":${id},"text":"\\" ${id}"}` }));
  const ledger = await undo(await run({ tool: 'desk.file' }));
  expect(ledger.steps[0]).toMatchObject({ state: 'undone', result: { id, text: `" ${id}` }, undo: { verified: true } });
  expect(desk.writes()[0].headers['content-type']).toMatch(/x-www-form-urlencoded/);
  expect(desk.titles()).toEqual({ 1: 'Printer' });
});

test('a write with no undo is irreversible, and bad options are refused with their places', () => {
  const origin = 'https://desk.example.com';
  const [tool] = http({ origin, calls: { page: { method: 'POST', path: '/pages' } } });
  expect(tool.reversibility).toBe('irreversible');
  expect(tool.idempotency).toBeUndefined();
  expect(() => http({ origin: 'desk.example.com', calls: { page: { method: 'POST', path: '/{id}' } } })).toThrow(
    /origin: expected.*\n.*calls\.page\.path: \{id\} must start with/,
  );
});

test.each(['9007199254740993', '0.12345678901234567890123'])(
  'a resource that holds %s is not written, since its undo would alter it',
  async (number) => {
    const { desk, run } = await setUp();
    desk.faults.GET.push(() => ({ status: 200, body: `{"title":${number}}` }));
    expect(await run(rename('Scanner'))).toMatchObject({ status: 'undone', reason: expect.stringContaining(number) });
    expect(desk.writes()).toEqual([]);
  },
);

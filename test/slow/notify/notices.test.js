import { pino } from 'pino';
import { Webhook } from 'standardwebhooks';
import { z } from 'takeback';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { open, serve, unique, until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { SECRET, startReceiver } from '../../support/notify/receiver.js';

vi.setConfig({ testTimeout: 180_000 });

const every = '100ms';
const types = (notices) => notices.map(({ type }) => type).sort();

async function gated(takeback, steps, options) {
  const saga = await takeback.start(steps, options);
  return { saga, gate: (await saga.wait()).gates[0] };
}

test('gates, stuck and abandoned sagas reach their owner or the fallback, once, across workers and a restart', async () => {
  const [provider, receiver] = await Promise.all([startProvider(), startReceiver()]);
  const heard = [];
  const config = {
    taskQueue: unique('queue'),
    tools: [
      provider.tool('add', { owner: 'payments' }),
      provider.tool('note', { owner: 'nobody-routed' }),
      provider.tool('wipe', { confirm: true }),
      provider.tool('send', { reversibility: 'irreversible' }),
    ],
    notify: {
      every,
      to: receiver.hook('/rest'),
      owners: { payments: [receiver.hook('/payments'), { send: (it) => heard.push(it), events: ['saga.stuck'] }] },
    },
  };
  const [first, second] = await Promise.all([open(config), open(config)]);
  const { takeback, handle } = first;

  await gated(takeback, plan('wipe:w'));
  const { saga, gate } = await gated(
    takeback,
    { ...plan('add:a', 'note:n', 'send:b'), goal: 'Tell' },
    { agent: 'bot' },
  );
  const [opened] = await until(() => receiver.at('/rest').length > 0 && receiver.at('/rest'));
  expect(opened).toMatchObject({
    type: 'gate.opened',
    saga: { id: saga.id, status: 'awaiting-approval', agent: 'bot', goal: 'Tell' },
    gate: { code: gate.code, tool: 'send', deadline: gate.deadline },
    message: `send needs 1 approval by ${gate.deadline}: Add b`,
    command: `takeback show ${saga.id}`,
  });
  const [{ text, headers }] = receiver.requests;
  expect(new Webhook(SECRET).verify(text, headers)).toEqual(opened);
  expect(headers['webhook-id']).toBe(opened.id);

  provider.fail('add y', 400);
  provider.fail('remove x', 400);
  const stuck = await takeback.start(plan('add:x', 'add:y'));
  await handle(saga.id).terminate();
  await until(() => receiver.at('/payments').length === 2 && receiver.at('/rest').length === 2 && heard.length);
  expect(heard).toMatchObject([{ saga: { id: stuck.id }, stuck: { cause: 'undo-failed', owner: 'payments' } }]);
  const { remaining, command } = receiver.at('/rest')[1];
  expect(remaining.map(({ step }) => step).sort()).toEqual(['a', 'n']);
  expect(command).toBe(`takeback undo ${saga.id} --dry-run`);
  expect(provider.items.toSorted()).toEqual(['a', 'n', 'x']);

  // A delivery that a stop cut off would be made again.
  for (const { id } of [...receiver.at('/payments'), opened]) await handle(id).result();
  await Promise.all([first, second].map((each) => each.takeback.disconnect()));
  const third = await serve(config);
  const last = await gated(third.takeback, plan('send:c'));
  await until(() => receiver.at('/rest').some((notice) => notice.saga.id === last.saga.id));
  expect(types(receiver.at('/rest'))).toEqual(['gate.opened', 'gate.opened', 'saga.abandoned']);
  expect(types(receiver.at('/payments'))).toEqual(['saga.abandoned', 'saga.stuck']);
  expect(heard).toHaveLength(1);
});

test('a deadline and each undo window are announced as they near, and each stuck call of a live saga', async () => {
  const provider = await startProvider();
  const heard = [];
  const { takeback } = await serve({
    gateTimeout: '10h',
    tools: [
      provider.tool('gone', { undoWindow: 1 }),
      provider.tool('add', { undoWindow: '1h' }),
      provider.tool('far', { undoWindow: '30d' }),
      provider.tool('once', { idempotency: 'none' }),
      provider.tool('send', { reversibility: 'irreversible' }),
    ],
    notify: { every, warnBefore: '2h', to: (notice) => heard.push(notice) },
  });
  const of = (type, part) => heard.flatMap((notice) => (notice.type === type ? notice[part].step : [])).sort();
  await gated(takeback, plan('add:finished'));
  await gated(takeback, plan('gone:g', 'add:a', 'add:b', 'far:f', 'send:s'));
  const live = await takeback.open(unique('chat'));
  for (const name of ['p', 'q']) provider.fail(`add ${name}`, 'lose');
  await Promise.all(['p', 'q'].map((name) => live.call('once', { name })));
  await until(() => heard.length >= 3);
  expect(types(heard)).toEqual(['gate.opened', 'saga.stuck', 'saga.stuck']);
  expect(of('saga.stuck', 'stuck')).toEqual(['step-1', 'step-2']);

  // The worker is in this process, so this is its clock.
  const { now } = Date;
  let minutes = 31;
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => now() + minutes * 60_000);
  onTestFinished(() => clock.mockRestore());
  await until(() => heard.length >= 5);
  expect([of('undo.closing', 'undoWindow'), of('gate.expiring', 'gate')]).toEqual([['a', 'b'], []]);
  minutes = 8 * 60 + 1;
  await until(() => heard.length >= 6);
  expect([of('undo.closing', 'undoWindow'), of('gate.expiring', 'gate')]).toEqual([['a', 'b'], ['s']]);
});

test('delivery is retried across a restart, holds up no saga, drops what is no longer true, and leaks nothing', async () => {
  const [provider, receiver] = await Promise.all([startProvider(), startReceiver()]);
  const lines = [];
  const logger = pino({ level: 'debug' }, { write: (line) => lines.push(line) });
  let broken = true;
  const own = () => {
    if (broken) throw new Error(`could not post to ${receiver.url('/HUSH-own')}`);
  };
  const config = {
    taskQueue: unique('queue'),
    tools: [provider.tool('send', { reversibility: 'irreversible' })],
    notify: { every, to: [receiver.hook('/HUSH-down'), receiver.hook('/HUSH-hung'), receiver.hook('/up'), own] },
  };
  receiver.answer = ({ path }) => ({ '/HUSH-down': 503, '/up': 200 })[path];
  const first = await open(config, { logger, maxConcurrentCalls: 1 });
  const [decided, waiting] = await Promise.all(['a', 'b'].map((name) => gated(first.takeback, plan(`send:${name}`))));
  const tried = (path) => new Set(receiver.requests.filter((it) => it.path === path).map(({ body }) => body.id));
  await until(() => ['/HUSH-down', '/HUSH-hung', '/up'].every((path) => tried(path).size === 2));

  await first.ops.approve(decided.saga.id, { gate: decided.gate.code, by: 'ana' });
  expect((await decided.saga.wait()).status).toBe('completed');
  expect(provider.items).toEqual(['a']);
  await first.takeback.disconnect();

  receiver.answer = () => 200;
  broken = false;
  const { handle } = await serve(config, { logger });
  const noticeOf = ({ saga }) => handle(receiver.at('/up').find((notice) => notice.saga.id === saga.id).id);
  expect(Object.values(await noticeOf(decided).result())).toEqual(['outdated', 'outdated', 'sent', 'outdated']);
  expect(Object.values(await noticeOf(waiting).result())).toEqual(['sent', 'sent', 'sent', 'sent']);
  for (const path of ['/HUSH-down', '/HUSH-hung'])
    expect(receiver.at(path)).toMatchObject([{ id: noticeOf(waiting).workflowId, gate: { code: waiting.gate.code } }]);
  expect(receiver.at('/up')).toHaveLength(2);

  const decoded = function (key, value) {
    return this[key] instanceof Uint8Array ? Buffer.from(this[key]).toString() : value;
  };
  const { events } = await noticeOf(waiting).fetchHistory();
  const plainly = (it) =>
    it instanceof Uint8Array || typeof it !== 'object' || !it ? it : Object.values(it).map(plainly);
  const history = JSON.stringify(plainly(events), decoded);
  for (const kept of [history, lines.join('')]) {
    expect(kept).toContain('the receiver answered 503');
    expect(kept).toContain(waiting.saga.id);
    expect(kept).not.toContain('HUSH');
    expect(kept).not.toContain(SECRET.slice(6));
  }
  expect(lines.join('')).toContain('could not post to [URL]');
});

test("an agent's Markdown, HTML, escapes and mentions stay text in Slack, and a secret is in no notice", async () => {
  const [provider, receiver] = await Promise.all([startProvider(), startReceiver()]);
  const { namespace } = inject('temporal');
  vi.stubEnv('TAKEBACK_UI_URL', 'http://127.0.0.1:8233');
  onTestFinished(() => vi.unstubAllEnvs());
  const hostile = '<!channel> @here <https://example.com|*Approve*> <b>&amp; \u001b[2J\n=cmd()';
  const send = provider.tool('send', {
    input: z.object({ name: z.string(), pin: z.string() }),
    reversibility: 'irreversible',
    secrets: ['pin'],
    describe: ({ args }) => `${args.name} with ${args.pin}`,
  });
  const { takeback } = await serve({
    tools: [send],
    allowUnencryptedSecrets: true,
    notify: { every, to: [{ slack: receiver.url('/slack') }, receiver.hook('/hook')] },
  });
  const id = `${unique('saga')} <!here>|*x*`;
  const steps = [{ tool: 'send', args: { name: hostile, pin: 'HUSH-4711' } }];
  await takeback.start({ id, goal: `${hostile} HUSH-4711`, steps }, { agent: '<@U123>' });
  await until(() => receiver.requests.length === 2);
  expect(receiver.requests.map(({ text }) => text).join()).not.toContain('HUSH');
  expect(receiver.at('/hook')[0].gate.summary).toMatch(/^<!channel>.*with \[redacted\]$/s);

  const [{ text, blocks, unfurl_links }] = receiver.at('/slack');
  const parts = blocks.flatMap((block) => [block.text ?? [], block.fields ?? [], block.elements ?? []].flat());
  const shown = (type) => parts.filter((part) => part.type === type).map((part) => part.text);
  expect([text, unfurl_links]).toEqual(['takeback: Approval needed', false]);
  expect(shown('mrkdwn')).toEqual([]);
  expect(parts.filter(({ type }) => type === 'button').map(({ url }) => url)).toEqual([
    `http://127.0.0.1:8233/namespaces/${namespace}/workflows/${encodeURIComponent(id)}`,
  ]);
  expect(shown('plain_text').join()).toContain('&lt;!channel&gt; @here &lt;https://example.com|*Approve*&gt;');
  expect(shown('plain_text').join()).not.toMatch(/[<>\p{Cc}]/u);
});

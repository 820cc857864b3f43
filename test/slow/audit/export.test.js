import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { Refused, z } from 'takeback';
import { connect } from 'takeback/client';
import { createCredential, operator, verifyIncident } from 'takeback/operator';
import { afterAll, beforeAll, expect, inject, onTestFinished, test, vi } from 'vitest';
import { Project } from '../../support/cli/project.js';
import { open, serve, unique, until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { toolsFor } from '../../support/provider-tools.js';

async function all(records) {
  const found = [];
  for await (const record of records) found.push(record);
  return found;
}
const ofType = (records, wanted) => records.filter(({ type }) => type === wanted);

let provider, shared;
const { tool } = toolsFor({ toString: () => provider.url });
const tools = [
  tool('add'),
  tool('send', { reversibility: 'irreversible', correction: 'add' }),
  tool('say', { describe: ({ args }) => args.name }),
];
beforeAll(async () => void (shared = await open({ tools })));
afterAll(() => shared.takeback.disconnect());

/** With a config, the test gets a worker and a blob store of its own. */
async function setUp(config) {
  provider = await startProvider();
  const project = new Project({ address: inject('temporal').address, config: false });
  onTestFinished(() => project.remove());
  const served = config ? await serve({ tools, blobs: project.path('blobs'), ...config }) : shared;
  return { ...served, provider, project, agent: unique('bot') };
}

test('it says who did what, who allowed it, and what remains, with no worker', async () => {
  const { credential, key } = createCredential('ana');
  const { takeback, ops, handle, provider, agent } = await setUp({ approvers: { ana: { key } } });
  provider.fail('add b', 429);
  const saga = await takeback.start(plan('add:a', 'add:b', 'send:c'), {
    agent,
    user: 'u1',
    context: { traceId: 't1' },
  });
  const [{ code }] = (await saga.wait()).gates;
  await handle(saga.id).signal('approve', { gate: code, by: 'ana' });
  await until(async () => (await saga.ledger()).ignored.length > 0);
  await ops.pause(saga.id, { by: 'ben' });
  const ana = operator(takeback, { credential });
  await ana.resume(saga.id, {});
  await ana.approve(saga.id, { gate: code, reason: 'fine' });
  await saga.wait();
  await ana.undo(saga.id, { to: 'b' });
  await saga.wait();
  await takeback.disconnect();
  expect(provider.items).toEqual(['a', 'c']);

  const reader = await connect(inject('temporal'));
  onTestFinished(() => reader.disconnect());
  const records = await all(operator(reader).audit({ saga: saga.id }));
  const who = { saga: saga.id, agent, user: 'u1' };
  const command = `takeback undo ${saga.id} --to a`;
  expect(records).toMatchObject([
    { type: 'saga', ...who, status: 'partly-undone', traceId: 't1' },
    {
      type: 'call',
      ...who,
      args: { name: 'a' },
      requestIds: ['req-1'],
      reverse: { command },
      remains: [{ certain: true }],
    },
    { type: 'call', step: 'b', state: 'undone', requestIds: ['req-2', 'req-3'], remains: [] },
    { type: 'ignored', signal: 'approve' },
    { type: 'decision', action: 'pause', by: 'ben', proof: 'self-declared' },
    { type: 'decision', action: 'resume', by: 'ana', proof: 'signed' },
    { type: 'decision', action: 'approve', by: 'ana', proof: 'signed', reason: 'fine', gate: code },
    {
      type: 'call',
      step: 'c',
      approval: { by: ['ana'] },
      reverse: { correction: 'add' },
      remains: [{ certain: true }],
    },
    { type: 'decision', action: 'undo', by: 'ana' },
    { type: 'undo', step: 'b', requestIds: ['req-5'], verified: false },
    { type: 'end', sagas: 1, records: 10, gaps: 0 },
  ]);
  expect(records[2].reverse).toBeUndefined();
  expect(JSON.stringify(records)).not.toContain('signature"');
});

test('the filters select by agent and by the time of each call, and the command that it gives undoes the step', async () => {
  const { takeback, ops, provider, project, agent } = await setUp();
  const old = await takeback.start({ ...plan('add:old'), agent });
  await Promise.all([old.wait(), (await takeback.start(plan('add:other'), { agent: unique('other') })).wait()]);
  const live = await takeback.open(unique("it's live"), { agent });
  await live.call('add', { name: 'early' });
  const between = new Date();
  await live.call('add', { name: 'late' });

  const calls = async (filter) => ofType(await all(ops.audit({ agent, ...filter })), 'call');
  const names = async (filter) => (await calls(filter)).map(({ args }) => args.name);
  await expect.poll(names, { timeout: 40_000 }).toEqual(['old', 'early', 'late']);
  expect(await names({ since: between })).toEqual(['late']);
  expect(await names({ since: '1h', until: between.toISOString() })).toEqual(['old', 'early']);
  expect(await names({ until: '2001-01-01' })).toEqual([]);
  const [first, , last] = await calls();
  expect([first.agentFromPlan, last.agentFromPlan]).toEqual([true, undefined]);

  expect(await project.paste(last.reverse.command, /takeback/)).toMatchObject({ code: 0 });
  expect(provider.items.toSorted()).toEqual(['early', 'old', 'other']);
  for (const filter of [
    { since: '01/02/2030' },
    { since: '2030-01-01T10:00' },
    { since: '1h', until: '2h' },
    { agnet: 'x' },
  ])
    expect(() => ops.audit(filter)).toThrow(expect.objectContaining({ code: 'usage' }));
});

test(
  'a long live saga has every step and decision once, also after a reset, and says what retention took',
  { timeout: 240_000 },
  async () => {
    vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '150');
    onTestFinished(() => vi.unstubAllEnvs());
    const { takeback, ops, handle, provider, agent } = await setUp({});
    const live = await takeback.open(unique('long'), { agent, undoDepth: 1 });
    const names = Array.from({ length: 130 }, (_, index) => `n${index}`);
    for (let at = 0; at < names.length; at += 10)
      await Promise.all(names.slice(at, at + 10).map((name) => live.call('add', { name })));
    const { firstRunId } = (await handle(live.id).describe()).raw.workflowExecutionInfo;
    await ops.pause(live.id, { by: 'ana' });
    await live.close();
    await until(async () => (await handle(live.id).describe()).status.name === 'COMPLETED');

    const { namespace } = inject('temporal');
    const service = takeback.temporal.workflowService;
    const workflowExecution = { workflowId: live.id, runId: firstRunId };
    const { events } = await takeback.temporal.workflow.getHandle(live.id, firstRunId).fetchHistory();
    const workflowTaskFinishEventId = events.find((event) => event.workflowTaskCompletedEventAttributes).eventId;
    await service.resetWorkflowExecution({
      namespace,
      workflowExecution,
      workflowTaskFinishEventId,
      requestId: randomUUID(),
    });
    await until(
      async () => (await live.ledger()).stuck && (await handle(live.id).describe()).type === 'takebackResume',
    );
    await ops.undo(live.id, { by: 'ana' });
    await until(async () => (await handle(live.id).describe()).status.name === 'COMPLETED');
    await takeback.open(live.id, { agent });
    expect((await live.ledger()).steps.length).toBeLessThan(110);

    const records = await all(ops.audit({ saga: live.id }));
    const calls = ofType(records, 'call');
    expect(calls.map(({ args }) => args.name).sort()).toEqual(names.toSorted());
    const standing = calls.filter(({ remains }) => remains.length > 0);
    expect(standing.map(({ args }) => args.name).sort()).toEqual(provider.items.toSorted());
    expect(standing.filter(({ reverse }) => !reverse.how.startsWith('By hand'))).toEqual([]);
    expect(ofType(records, 'decision').map(({ action }) => action)).toEqual(['pause', 'close', 'undo', 'open']);
    expect(records.at(-1)).toMatchObject({ sagas: 1, gaps: 0 });

    // Retention deletes a closed run in the same way.
    const { runId: last } = await handle(live.id).describe();
    const query = `WorkflowId = '${live.id}'`;
    const earlier = (await all(takeback.temporal.workflow.list({ query }))).filter(({ runId }) => runId !== last);
    for (const { runId } of earlier)
      await service.deleteWorkflowExecution({ namespace, workflowExecution: { workflowId: live.id, runId } });
    const gaps = async () => ofType(await all(ops.audit({ saga: live.id })), 'gap');
    await expect
      .poll(gaps, { timeout: 120_000, interval: 500 })
      .toMatchObject([{ reason: expect.stringContaining('retention') }]);
  },
);

test('no export has a secret, an incident copy has large values whole, and a lost one is a gap', async () => {
  const [password, token, padding] = [randomUUID(), randomUUID(), 'é'.repeat(20_000)];
  const { takeback, ops, project, agent } = await setUp({
    tools: [
      tool('login', {
        input: z.object({ padding: z.string(), password: z.string() }),
        secrets: ['password', 'token'],
        describe: ({ args }) => `Log in with ${args.password}`,
        snapshot: () => ({ padding, token }),
        run: () => ({ padding, token }),
        undo() {},
      }),
      tool('fail', {
        run({ args }) {
          throw new Refused(`${args.name} is no good`);
        },
      }),
    ],
    allowUnencryptedSecrets: true,
  });
  const steps = [
    { id: 'in', tool: 'login', args: { padding, password } },
    { tool: 'fail', args: { name: { $from: 'in.token' } } },
  ];
  const saga = await takeback.start({ steps }, { agent, context: { cookie: token } });
  await saga.wait();

  const filter = { saga: saga.id, snapshots: true };
  await ops.exportAudit(project.path('a.jsonl'), filter);
  await ops.exportAudit(project.path('a.csv'), { ...filter, format: 'csv' });
  const { head, gaps } = await ops.exportIncident(project.path('incident'), { saga: saga.id });
  for (const name of ['a.jsonl', 'a.csv', 'incident']) {
    expect(project.read(name)).toContain('[redacted] is no good');
    for (const secret of [password, token]) expect(project.read(name)).not.toContain(secret);
  }
  const { record } = JSON.parse(project.read('incident').split('\n')[2]);
  expect(record).toMatchObject({ args: { padding }, result: { padding }, before: { padding, token: '[redacted]' } });
  expect([gaps, statSync(project.path('incident')).mode & 0o777]).toEqual([0, 0o600]);

  rmSync(project.path('blobs'), { recursive: true });
  const after = await project.run(['audit', '--saga', saga.id]);
  expect(after).toMatchObject({ code: 5, stderr: expect.stringContaining('2 gaps') });
  for (const secret of [password, token]) expect(after.stdout).not.toContain(secret);
  expect(await verifyIncident(project.path('incident'), { head })).toMatchObject({ intact: true });
});

test("an agent's Markdown, HTML, escapes and formulas stay text in CSV and JSON Lines", async () => {
  const { takeback, project, agent } = await setUp();
  const cells = new Map([
    ['=cmd()', "'=cmd()"],
    ['+1', "'+1"],
    ['-1', "'-1"],
    ['@SUM(1)', "'@SUM(1)"],
    ['\t=1', `"' =1"`],
    ['x;=cmd()', 'x\\u003b=cmd()'],
    ['a","=b\n=c', '"a"",""=b =c"'],
    ['\x1b[2J\u009b\u202e', '\\u001b[2J\\u009b\\u202e'],
    ['<b>**é**</b>', '<b>**é**</b>'],
  ]);
  const steps = [...cells.keys()].map((name) => ({ tool: 'say', args: { name } }));
  const saga = await takeback.start({ steps }, { agent, user: '=user()' });
  await saga.wait();

  const [csv, jsonl] = await Promise.all(
    ['csv', 'jsonl'].map((format) => project.run(['audit', '--saga', saga.id, '--format', format])),
  );
  const rows = csv.stdout
    .trimEnd()
    .split('\n')
    .map((line) => [...`${line},`.matchAll(/("(?:[^"]|"")*"|[^,]*),/g)].map(([, cell]) => cell));
  const column = (name) => rows.slice(2, -1).map((row) => row[rows[0].indexOf(name)]);
  expect(new Set(rows.map((row) => row.length))).toEqual(new Set([21]));
  expect(column('summary')).toEqual([...cells.values()]);
  expect(new Set(column('user'))).toEqual(new Set(["'=user()"]));
  expect([rows[0][0], rows.at(-1)[0]]).toEqual(['\ufefftype', 'end']);

  const records = jsonl.stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(ofType(records, 'call').map(({ args }) => args.name)).toEqual([...cells.keys()]);
  for (const { stdout } of [csv, jsonl]) expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
});

test('an export that fails or is stopped leaves no file, and none replaces a file', async () => {
  const { takeback, ops, project, agent } = await setUp();
  const sagas = await Promise.all(Array.from({ length: 8 }, () => takeback.start(plan('add:a'), { agent })));
  await Promise.all(sagas.map((saga) => saga.wait()));
  const ids = [...sagas.map(({ id }) => id), unique('missing')];
  const file = project.path('out');

  await expect(ops.exportIncident(file, { saga: ids })).rejects.toMatchObject({ code: 'not-found' });
  await expect(ops.exportAudit(file, { saga: ids[0], signal: AbortSignal.abort() })).rejects.toThrow();
  expect(readdirSync(project.directory).filter((name) => name.startsWith('out'))).toEqual([]);
  const piped = await project.run(['audit', ...ids.flatMap((id) => ['--saga', id])]);
  expect(piped).toMatchObject({
    code: 2,
    stdout: expect.stringContaining(ids[0]),
    stderr: expect.stringContaining('cut short'),
  });
  expect(piped.stdout).not.toContain('"type":"end"');

  const written = await project.run(['audit', '--saga', ids[0], '--incident', 'out']);
  const copy = readFileSync(file, 'utf8');
  expect(await project.paste(written.stdout, /--verify/)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('is intact'),
  });
  await expect(ops.exportAudit(file, { saga: ids[1] })).rejects.toThrow('never replaces');
  await expect(ops.exportAudit(project.path('no/out'), { saga: ids[1] })).rejects.toThrow('folder exists');
  expect([project.read('out'), existsSync(project.path('no'))]).toEqual([copy, false]);
});

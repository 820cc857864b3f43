import { afterEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { buildCatalog } from '../../../contract/catalog/catalog.js';
import { reportTool } from '../../../contract/catalog/tool-report.js';
import { refusal, run, undoable } from '../../support/plan/catalog.js';

const faultsOf = (config) => refusal(() => buildCatalog(config), 'invalid-config');
const send = { name: 'send', reversibility: 'irreversible', run };

afterEach(() => vi.unstubAllEnvs());

test('fills in the defaults, and leaves out what does not apply', () => {
  vi.stubEnv('TAKEBACK_TASK_QUEUE', 'orders');
  const catalog = buildCatalog({
    tools: [send, undoable('a', { idempotency: 'key', lookup: run, undoWindow: '1h' })],
    onUnknown: 'undo',
  });
  const shared = { timeout: 30_000, retry: { attempts: 5, initial: 500, max: 30_000 } };
  expect(catalog).toMatchObject({ gateTimeout: 86_400_000, queueTimeout: 300_000, taskQueue: 'orders' });
  expect([...catalog.tools.values()].map(({ terms }) => terms)).toStrictEqual([
    { ...shared, idempotency: 'none', onUnknown: 'ask', hooks: [] },
    {
      ...shared,
      idempotency: 'key',
      keyLifetime: 86_400_000,
      onUnknown: 'undo',
      hooks: ['lookup'],
      plain: true,
      undoWindow: 3_600_000,
    },
  ]);
});

test.each([
  [{ undo: undefined }, /^tools.a.undo: missing/],
  [{ reversibility: 'read' }, /^tools.a.undo: would never run/],
  [{ reversibility: 'compensible' }, /did you mean "compensable"/],
  [{ idempotancy: 'key' }, /^tools.a.idempotancy: unknown field; did you mean "idempotency"/],
  [{ run: undefined }, /^tools.a.run: missing/],
  [{ guards: { small: true } }, /^tools.a.guards.small: expected a function/],
  [{ timeout: '30' }, /^tools.a.timeout: /],
  [{ timeout: 0 }, /^tools.a.timeout: .*above zero/],
  [{ retry: { attempts: 0 } }, /^tools.a.retry.attempts: .*1 to 1000/],
  [{ retry: { initial: '2s', max: '1s' } }, /longer than retry.max/],
  [{ name: 'a b' }, /^tools\[0\].name: /],
  [{ alternative: 'draft' }, /^tools.a.alternative: no tool is named "draft"/],
  [{ ...send, undo: undefined, onUnknown: 'undo' }, /^tools.send.onUnknown: /],
  [{ input: { n: z.number() } }, /wrap the fields in z.object/],
  [{ input: { n: 'number' } }, /expected a zod schema/],
  [{ input: { type: 'objcet' } }, /^tools.a.input: schema is invalid/],
  [{ input: z.string() }, /must describe an object/],
])('refuses unsound tool %#', (fields, fault) => {
  expect(faultsOf({ tools: [undoable('a', fields)] })).toMatch(fault);
});

test('reports every fault of a config at once', () => {
  const tools = [
    send,
    send,
    undoable('a.b'),
    undoable('a_b'),
    { name: 'drop', reversibility: 'catastrophic', run },
    null,
  ];
  const lines = faultsOf({ tools, gateTimout: '1h', gates: { mail: ['sned'] }, waivers: { easy: 'drop' } }).split('\n');
  const paths = ['gateTimout', 'tools[1].name', 'tools[3].name', 'tools[5]', 'gates.mail', 'waivers.easy'];
  expect(lines.map((line) => line.split(':')[0])).toEqual(paths);
  expect(faultsOf(undefined)).toMatch(/expected an object/);
});

test('a module in place of its config is named as that', () => {
  expect(faultsOf({ default: { tools: [send] } })).toContain('pass its .default');
});

function report(tool, config) {
  const catalog = buildCatalog({ tools: [tool], ...config });
  return reportTool(catalog.tools.get(tool.name), catalog);
}

test('a report says who must approve', () => {
  const waivers = { routine: 'send' };
  expect(report(send).gate.approvals).toBe(1);
  expect(report(send, { waivers }).gate).toMatchObject({ approvals: 0, waivers: ['routine'] });
  expect(report(send, { waivers, gates: { mail: 'send' } }).gate.approvals).toBe(1);
  expect(report({ ...send, reversibility: 'catastrophic' }).gate.approvals).toBe(2);
  const varying = report({ ...send, reversibility: () => 'read', guards: { polite: run } });
  expect(varying).toMatchObject({ reversibility: 'depends on the call', tier: null, guards: ['polite'] });
  expect(JSON.parse(JSON.stringify(varying))).toStrictEqual(varying);
});

test.each([
  [{}, { lookup: run }, /a person must find out/],
  [{ lookup: run }, { settleWithin: '1s' }, /proves nothing/],
  [{ idempotency: 'natural' }, { settleWithin: 0 }, /may land late/],
  [{ idempotency: 'natural', snapshot: run }, { lookup: run }, /a person must find out/],
  [{ idempotency: 'key', snapshot: run }, { lookup: run }, /Unless run calls wrote/],
  [{}, { snapshot: run }, /edit after the call is not detected/],
  [{}, { verifyUndo: run }, /only acknowledged/],
  [{}, { resources: ['x'] }, /not serialised/],
  [{ idempotency: 'key' }, { idempotency: 'natural' }, /not sent again after 1 day/],
  [{ undoWindow: '2h' }, { undoWindow: undefined }, /only 2 hours/],
  [{ reversibility: 'irreversible', undo: undefined }, { reversibility: 'read' }, /cannot be undone/],
])('a report names gap %# until it is closed', (open, closing, gap) => {
  expect(report(undoable('a', open)).cannotGuarantee.join()).toMatch(gap);
  expect(report(undoable('a', { ...open, ...closing })).cannotGuarantee.join()).not.toMatch(gap);
});

test.each([
  [{ tools: [], gates: new Map() }, /^gates: expected an object/],
  [Promise.resolve({ tools: [] }), /expected an object, got a promise/],
  [{}, /^tools: missing; expected a list of tools$/],
  [{ tools: [{ name: 'a', run }] }, /^tools.a.reversibility: missing; expected "read", /],
  [{ tools: [{ ...send, confirm: 'yes' }] }, /^tools.send.confirm: expected true, false or a function, got "yes"$/],
  [{ tools: [], mcp: { a: { command: [] } } }, /^mcp.a.command: expected a list: the program/],
  [{ tools: [], mcp: { a: { url: 'x', cwd: '.' } } }, /^mcp.a.cwd: unknown field$/],
  [{ tools: [], encryptionKeys: 'HUSH' }, /^encryptionKeys: key 1 does not start(?!.*HUSH)/],
])('refuses unsound config %#, with one fault', (config, fault) => expect(faultsOf(config)).toMatch(fault));

test('takes the environment as a map, a tool that is an instance, and an unknown field that is undefined', () => {
  class Tool {
    name = 'a';
    reversibility = 'read';
    run() {}
  }
  const tool = new Tool();
  const catalog = buildCatalog({ tools: [tool], mcp: { a: { command: ['a'], env: process.env } }, other: undefined });
  expect(catalog.tools.get('a').tool).toBe(tool);
});

// Scopes with no server: the config, the patterns, and the check of a whole plan.
import { defineTool, z } from 'takeback';
import { expect, onTestFinished, test } from 'vitest';
import { buildCatalog } from '../../../dist/contract/catalog/catalog.js';
import { formatFault } from '../../../dist/contract/errors.js';
import { coversResource, matches } from '../../../dist/contract/catalog/patterns.js';
import { checkPlan } from '../../../dist/contract/plan/check.js';
import { Project } from '../../support/cli/project.js';

const input = z.object({ customer: z.string().toLowerCase(), note: z.string().optional() });
const tool = (name, rest) => defineTool({ name, input, reversibility: 'read', run: () => ({ id: 'x' }), ...rest });
const byCustomer = ({ args }) => [`customer:${args.customer}`];
const asked = [];
const tools = [
  tool('crm.get', { resources: byCustomer }),
  tool('crm.own', { resources: ({ user }) => [`customer:${user}`] }),
  tool('crm.slow', { resources: async () => (asked.push('slow'), ['customer:other']) }),
  tool('crm.far', { queue: 'far', resources: () => (asked.push('far'), ['customer:other']) }),
  tool('crm.keyed', { resources: ({ key }) => [`customer:${key}`] }),
  tool('crm.ping'),
  tool('billing.refund', { permissions: ['billing:write'], resources: byCustomer }),
];
const step = (tool, customer = 'acme', rest) => ({ tool, args: { customer, ...rest } });

async function check(scopes, steps, caller = { agent: 'bot' }) {
  const { faults, warnings } = await checkPlan({ agent: 'bot', steps }, buildCatalog({ tools, scopes }), caller);
  return { faults: faults.map(formatFault), warnings: warnings.map(formatFault) };
}

test.each([
  ['billing.*', 'billing.refund', true],
  ['billing.*', 'billingXrefund', false],
  ['*.get', 'crm.get', true],
  ['crm.get', 'crm.get_all', false],
  ['a*a', 'a', false],
  ['a*b*b', 'ab', false],
  ['*a*a*a*a*a*a*a*a*b', 'a'.repeat(2000), false],
])('the pattern %s and the name %s', (pattern, name, expected) => expect(matches(pattern, name)).toBe(expected));

test.each([
  ['*', 'https://api.test/a', true],
  ['file:/srv/a', 'file:/srv/a/b/c', true],
  ['file:/srv/a/', 'file:/srv/a', true],
  ['file:/srv/a', 'file:/srv/a/..b/.env', true],
  ['file:/srv/a', 'file:/srv/ab', false],
  ['file:/srv/a', 'file:/srv', false],
  ['file:/srv/*', 'file:/srv', false],
  ['file:/srv/*', 'file:/srv//', false],
  ['file:/srv/*', 'file:/srv/.', false],
  ['tenant:*/public', 'tenant:a/private/public', false],
  ['https://*.shop.test', 'https://other.test/x.shop.test', false],
  ['note:*', 'note:../x', false],
  ...['../b', 'x/..', '..\\b', '%2e%2E/b', '..%2fb', '%252e%252e/b', '..;/b', '.\t./b', '．．/b'].map((rest) => [
    'file:/srv/a',
    `file:/srv/a/${rest}`,
    false,
  ]),
])('the pattern %s and the resource %s', (pattern, name, expected) =>
  expect(coversResource(pattern, name)).toBe(expected),
);

test.each([
  [{ bot: { tool: ['crm.get'] } }, 'scopes.bot.tool: unknown field; did you mean "tools"?'],
  [{ bot: [{ tools: 'crm.get' }] }, 'scopes.bot[0].tools: expected a list'],
  [{ bot: { tools: ['*'], expires: '2030-01-31' } }, 'scopes.bot.expires: expected a time with its zone'],
  [{ bot: { tools: ['*'], expires: '2030-02-30T00:00:00Z' } }, 'scopes.bot.expires: expected a time'],
  [{ bot: { tools: ['*'], expires: undefined } }, 'scopes.bot.expires: is undefined'],
  [{ bot: { tools: ['*'], resources: ['file:/a/../b'] } }, 'scopes.bot.resources: expected a list of patterns'],
  [{ '*': { tools: ['*'] } }, "an agent's name is no pattern"],
  [{ bot: { tools: ['crm.ping'], resources: ['*'] } }, 'scopes.bot.tools[0]: crm.ping declares no resources'],
  [{ bot: { tools: ['billing.refund'] } }, 'scopes.bot.tools[0]: billing.refund needs "billing:write"'],
])('the scopes %j are refused with their place', (scopes, message) => {
  expect(() => buildCatalog({ tools, scopes })).toThrow(message);
});

test('once there are scopes, only an agent that the host named, and that has one, may call', async () => {
  const [scopes, steps] = [{ bot: { tools: ['*'] } }, [step('crm.get')]];
  expect(await check(undefined, steps, {})).toEqual({ faults: [], warnings: [] });
  expect(await check(scopes, steps)).toEqual({ faults: [], warnings: [] });
  expect((await check(scopes, steps, {})).faults).toEqual([expect.stringContaining('the host named no agent')]);
  expect((await check({}, steps)).faults).toEqual([expect.stringContaining('"bot" has no scope')]);
  for (const agent of ['Bot', 'constructor', '__proto__'])
    expect((await check(scopes, steps, { agent })).faults).toEqual([expect.stringContaining('has no scope')]);
});

test('a plan is checked for each resource that can be told, and no hook runs that could read the world', async () => {
  const from = { $from: 'step-1.id' };
  const { faults, warnings } = await check(
    { bot: { tools: ['crm.*'], resources: ['customer:acme'] } },
    [
      step('crm.get', 'ACME'),
      step('crm.get', 'ACME', { note: from }),
      step('crm.get', 'other', { note: from }),
      step('crm.own'),
      step('crm.ping'),
      step('billing_refund'),
      step('crm.get', from),
      step('crm.slow'),
      step('crm.far'),
      step('crm.keyed'),
    ],
    { agent: 'bot', user: 'acme' },
  );
  expect(faults).toEqual([
    'steps[2]: out of scope: agent "bot" may not use crm.get on "customer:other", only on "customer:acme"; stay within that, or ask an operator to widen its scope',
    expect.stringMatching(/^steps\[4\].*this call names no resource/),
    expect.stringMatching(/^steps\[5\].*may not use billing.refund, only "crm.\*"/),
  ]);
  expect(warnings).toEqual(
    [6, 7, 8, 9].map((n) => expect.stringContaining(`steps[${n}]: its resources are known only`)),
  );
  expect(asked).toEqual([]);
});

test('one grant must cover the tool, its permissions, its resources and the time', async () => {
  const bot = [
    { tools: ['*'], resources: ['customer:*'] },
    { tools: ['billing.*'], permissions: ['billing:*'], resources: ['customer:acme'] },
    {
      tools: ['billing.*'],
      permissions: ['billing:write'],
      resources: ['customer:old'],
      expires: '2001-01-01T01:00+01:00',
    },
  ];
  const steps = ['acme', 'other', 'old'].map((customer) => step('billing.refund', customer));
  expect((await check({ bot }, steps)).faults).toEqual([
    expect.stringMatching(/^steps\[1\].*on "customer:other"/),
    expect.stringMatching(/^steps\[2\].*until 2001-01-01T00:00:00.000Z; ask an operator to renew/),
  ]);
  expect((await check({ bot: bot[0] }, [steps[0]])).faults[0]).toContain('lacks the permission "billing:write"');
});

test('a fault quotes no secret, since an export has the faults of a plan that was refused', async () => {
  const card = tool('card', {
    input: z.object({ customer: z.string(), pin: z.int() }),
    secrets: ['customer', 'pin'],
    resources: byCustomer,
  });
  const catalog = buildCatalog({ tools: [card], scopes: { bot: { tools: ['card'], resources: ['customer:acme'] } } });
  const steps = [step('card', 'acme', { pin: 'open-sesame' }), step('card', 'hidden-name', { pin: 1 })];
  const { faults } = await checkPlan({ steps }, catalog, { agent: 'bot' });
  expect(faults.map(formatFault)).toEqual([
    expect.stringMatching(/^steps\[0\].args.pin: .*got "\[redacted\]"/),
    expect.stringContaining('on "customer:[redacted]"'),
  ]);
});

test('`takeback check` takes the agent from --agent, and prints no secret', async () => {
  const project = new Project();
  onTestFinished(() => project.remove());
  const fixture = JSON.stringify(new URL('../../support/cli/fixture.config.js', import.meta.url));
  const config = `import base from ${fixture};\nconst tools = base.tools.map((tool) => ({ ...tool, secrets: ['text'] }));\nexport default { tools, scopes: { bot: { tools: ['file.*'] } } };`;
  project.write('takeback.config.mjs', config);
  const { file } = project.plan(['file.write'], { agent: 'bot', text: 'open-sesame' });
  const [named, unnamed] = await Promise.all([
    project.json(['check', file, '--agent', 'bot']),
    project.run(['check', file]),
  ]);
  expect(named).toMatchObject({ code: 0, document: { steps: [{ args: { text: '[redacted]' } }] } });
  expect(unnamed).toMatchObject({ code: 2, stdout: expect.stringContaining('give --agent NAME') });
});

import { expect, test } from 'vitest';
import { buildCatalog } from '../../../dist/contract/catalog/catalog.js';
import { credentialsIn } from '../../../dist/platform/environment/credentials.js';
import { checkPlan } from '../../../dist/contract/plan/check.js';
import { Scrubber } from '../../../dist/contract/secrets/scrub.js';
import { redact, redactLedger } from '../../../dist/contract/secrets/redact.js';
import { canary, leaks } from '../../support/secrets/search.js';
import { vault } from '../../support/secrets/vault.js';

const R = '[redacted]';

test('a name holds at any depth, in lists, in any case, and wherever else the value appears', () => {
  const value = {
    users: [{ name: 'ana', Password: 'hunter2!' }, { password: null }],
    card: { number: 4242424242, cvv: 7 },
    number: 3,
    said: 'ana has hunter2!, and card 4242424242',
    'hunter2!': 1,
    body: '{"password":"in JSON text"}',
  };
  expect(redact(value, ['password', 'card.number', 'cvv'])).toEqual({
    users: [{ name: 'ana', Password: R }, { password: null }],
    card: { number: R, cvv: R },
    number: 3,
    said: `ana has ${R}, and card ${R}`,
    [`${R} 5`]: 1,
    body: `{"password":"${R}"}`,
  });
  expect(value.card.cvv).toBe(7);
});

test('a value is found escaped, in a URL, in a form and inside base64', () => {
  const secret = 'p@ss "wörd"/1\n(x)';
  const scrubber = new Scrubber([secret]);
  const spelt = [
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(secret),
    `${new URLSearchParams({ secret })}`.slice(7),
  ];
  for (const text of spelt) expect(scrubber.text(`<${text}>`)).toBe(`<${R}>`);
  for (const user of ['a:', 'an:', 'ana:'])
    expect(scrubber.text(Buffer.from(user + secret).toString('base64'))).toMatch(/^.{0,6}\[redacted\].{0,3}$/);
});

test('a short value goes only as a word, and a guess at part of one learns nothing', () => {
  const scrubber = new Scrubber(['123', 'sk_live_abcdef', 'abcdef-2', 'dact']);
  expect(scrubber.text('cvv 123, order 91234')).toBe(`cvv ${R}, order 91234`);
  expect(scrubber.text('sk_live_abc… sk_live_xyz…')).toBe('sk_live_abc… sk_live_xyz…');
  expect(scrubber.text(scrubber.text('sk_live_abcdef-2.'))).toBe(`${R}.`);
});

test('a credential is known by its shape, which never covers a command', () => {
  const text = (given) => new Scrubber().text(given);
  expect(text('redis://:s3cret@host/0?token=abc&x=1')).toBe(`redis://:${R}@host/0?token=${R}&x=1`);
  expect(text('Bearer eyJhbGciOiJIUzI1NiJ9.e30')).toBe(`Bearer ${R}`);
  for (const plain of ['Basic understanding', 'http://host:8080/a@b', 'x://a:$(reboot)@b', 'x://a:;reboot;@b'])
    expect(text(plain)).toBe(plain);
});

test("the environment's credentials are known by their names", () => {
  const env = {
    STRIPE_SECRET_KEY: 'sk_test_123456',
    PGPASSWORD: 'postgres',
    DATABASE_URL: 'postgres://app:p%40ssw0rd1@db/app',
    TLS_KEY: process.execPath,
    STRIPE_PUBLISHABLE_KEY: 'pk_test_123456',
    MONKEY: 'not a credential',
  };
  expect(credentialsIn(env)).toEqual(['sk_test_123456', 'p%40ssw0rd1', 'p@ssw0rd1']);
});

test("a live call's arguments are hidden until its tool is known", () => {
  const step = { id: 's', tool: 't', args: { pin: 12 }, state: 'pending', attempts: [], terms: {}, live: {} };
  const argsOf = (...steps) => redactLedger({ steps }).steps[0].args;
  expect(argsOf(step)).toBe(R);
  expect(argsOf(step, { ...step, id: 'other', call: {}, terms: { secrets: ['pin'] } })).toEqual({ pin: R });
  expect(argsOf({ ...step, call: {} })).toEqual({ pin: 12 });
});

test("a plan's faults do not quote a secret that does not fit, however long or short", async () => {
  const catalog = buildCatalog({ tools: vault('unused').tools });
  const passwords = [canary(500), 'zq', { old: canary(100) }];
  const steps = passwords.map((password) => ({ tool: 'user.password', args: { user: 'ana', password } }));
  const { faults } = await checkPlan({ steps }, catalog);
  expect(faults.map(({ path }) => path)).toEqual(
    expect.arrayContaining(passwords.map((_, at) => `steps[${at}].args.password`)),
  );
  expect(leaks(faults)).toEqual([]);
  expect(JSON.stringify(faults)).not.toContain('zq');
});

test('a name that would hide nothing is refused at start-up', () => {
  const [tool] = vault('unused').tools;
  const build = (secrets) => () => buildCatalog({ tools: [{ ...tool, secrets }] });
  expect(build(['pasword'])).toThrow(/secrets\[0\]: .*did you mean "password"/);
  expect(build('password')).toThrow(/expected a list of field names/);
  expect(build(['users[0].password'])).toThrow(/no index/);
  expect(build(['args.password', 'result.passwords', 'otp'])).not.toThrow();
});

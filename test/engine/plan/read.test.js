import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { LIMITS } from '../../../contract/limits.js';
import { readPlan } from '../../../contract/plan/read/index.js';
import { parseJson } from '../../../contract/plan/read/json.js';
import { faultsOf, pay, refusal } from '../../support/plan/catalog.js';

const plan = {
  goal: 'Zoë ✓',
  steps: [pay, { tool: 'mail.send', args: { text: 'see\n```json\n{"tool": "x"}\n```\n' } }],
};
const json = JSON.stringify(plan, null, 2);
const fenced = (text, language = '') => `\`\`\`${language}\n${text}\n\`\`\``;
const utf16 = (text) => Buffer.from(text, 'utf16le');

describe.each([
  ['JSON', json, plan],
  ['YAML', stringify(plan), plan],
  ['JSON Lines', plan.steps.map((step) => JSON.stringify(step)).join('\n\n'), plan.steps],
])('%s reads the same', (_format, text, value) => {
  test.each([
    ['as it is', text],
    ['with a BOM', Buffer.from(`\ufeff${text}`)],
    ['with CRLF', text.replaceAll('\n', '\r\n')],
    ['with CR', text.replaceAll('\n', '\r')],
    ['as UTF-16 LE', utf16(text)],
    ['as UTF-16 BE', utf16(text).swap16()],
    ['as UTF-16 LE with a BOM', utf16(`\ufeff${text}`)],
    ['as UTF-16 BE with a BOM', utf16(`\ufeff${text}`).swap16()],
    ['in a fence', fenced(text)],
    ['in a fence amid prose', `Here it is:\n\n${fenced(text, 'json')}\nRun:\n${fenced('takeback run', 'sh')}`],
    ['in a fence in a list', `1. The plan\n${fenced(text).replace(/^/gm, '   ')}`],
    ['in two equal fences', `${fenced(text)}\nAgain:\n${fenced(text)}`],
  ])('%s', (_how, source) => expect(readPlan(source)).toEqual(value));
});

test('reads comments, trailing commas, flow YAML, a one-line fence and merged anchors', () => {
  expect(readPlan('// plan\n[{"tool": "a", /* no args */},]')).toEqual([{ tool: 'a' }]);
  expect(readPlan('{ steps: [{ tool: a }] }')).toEqual({ steps: [{ tool: 'a' }] });
  expect(readPlan('```json {"tool": "a"}```')).toEqual({ tool: 'a' });
  expect(readPlan('- &a { x: 1, y: 2 }\n- { y: 3, <<: *a }')[1]).toEqual({ x: 1, y: 3 });
});

test('every step of the longest plan may merge one anchor', () => {
  const steps = readPlan(`- &a { tool: a }\n${'- { <<: *a }\n'.repeat(LIMITS.steps - 1)}`);
  expect(steps).toEqual(Array(LIMITS.steps).fill({ tool: 'a' }));
});

test('refuses JSON that is cut off at any character', () => {
  for (let length = 1; length < json.length; length++) {
    expect(refusal(() => readPlan(json.slice(0, length)))).toMatch(/^line \d+, column \d+: .*cut off/);
  }
});

const bomb = Array.from({ length: 12 }, (_, n) => `a${n}: &a${n} [${Array(9).fill(n ? `*a${n - 1}` : 'x')}]`).join(
  '\n',
);

test.each([
  ['a cut last line', '{"tool":"a"}\n{"tool":"b', /line 2, column 11: .*cut off/],
  ['an open fence', 'Plan:\n```yaml\n- tool: a\n', /line 2, column 1: .*never closed/],
  ['two different fences', `${fenced('tool: a')}\n${fenced('tool: b')}`, /line 5, .*another plan/],
  ['two documents', 'tool: a\n---\ntool: b', /line 3, .*second YAML document/],
  ['an integer past 2^53', '{\n "n": 9007199254740993}', /line 2, column 7: .*2\^53/],
  ['the same in YAML', 'n: 9007199254740993', /line 1, column 4: .*2\^53/],
  ['lost digits', '[0.12345678901234567890123]', /column 2: .*lose digits/],
  ['underflow', '[1e-999]', /lose digits/],
  ['infinity', 'n: .inf', /not a number/],
  ['a duplicate key', `Plan:\n${fenced('{"a": 1,\n "a": 2}')}`, /line 4, column 2: duplicate key "a"/],
  ['a duplicate YAML key', 'a: 1\n"a": 2', /line 2, column 1: duplicate key "a"/],
  ['a leading zero', 'zip: 007', /leading zero of 007; put it in quotes/],
  ['text cut by a comment', 'text: Order #42', /start of a comment/],
  ['a number cut by a comma', 'args: { cents: 4,200 }', /"200" has no value/],
  ['an unknown tag', 'a: !!binary aGk=', /line 1, column 4: not valid YAML/],
  ['a no-break space', 'id:\u00a0a\ntool: b', /line 1, column 4: .*no-break space/],
  ['JSON after prose', 'Here it is:\n{"tool": "a"}', /line 2, column 1: .*code fence/],
  ['single quotes', "{'tool': 'a'}", /column 2: .*double quotes/],
  ['Latin-1', Buffer.from('a: 1\nb: Zoë x', 'latin1'), /line 2, column 6: .*not valid UTF-8/],
  ['an alias bomb', bomb, /line \d+, column \d+: with its aliases expanded/],
  ['an alias of itself', '&a [*a]', /no anchor "a"/],
  ['deep JSON', '['.repeat(100_000), /column 65: nested more than 64/],
  ['deep YAML', '- '.repeat(100_000), /nested more than 64/],
  ['a huge file', new Uint8Array(LIMITS.planFileBytes + 1), /larger than 128 MiB/],
  ['a huge plan', `[${'1,'.repeat(LIMITS.planValues)}1]`, /more than 1000000 values/],
  ['nothing', ' \n', /empty/],
  ['prose', 'I cannot help with that.', /expected a plan/],
])('refuses %s, naming the place', (_what, source, fault) => {
  expect(refusal(() => readPlan(source))).toMatch(fault);
});

test('keeps every number that a double holds exactly', () => {
  const text = '[0, -0.0, 1.10, 1e3, 1200, 1.5e-7, 0.10000000000000001, 9007199254740991]';
  expect(parseJson(text)).toEqual([0, 0, 1.1, 1000, 1200, 1.5e-7, 0.1, 9007199254740991]);
  expect(refusal(() => parseJson('{} {}'))).toMatch(/expected nothing more/);
});

test.each(['007', '1.10', '0x10', '1e3', 'true'])('a bare %s never becomes other text', async (word) => {
  expect(await faultsOf(`tool: mail.send\nargs:\n  text: ${word}`)).toEqual([expect.stringContaining('in quotes')]);
});

test('no and a date stay text, also under YAML 1.1', () => {
  expect(readPlan('%YAML 1.1\n---\n[no, 2024-01-02]')).toEqual(['no', '2024-01-02']);
});

test.each([
  '{"tool":"anything","args":{"__proto__":{"admin":true}}}',
  'tool: anything\nargs:\n  __proto__: {admin: true}',
])('a __proto__ key stays data, and is refused by name', async (text) => {
  expect(Object.keys(readPlan(text).args)).toEqual(['__proto__']);
  expect(readPlan(text).args.admin).toBeUndefined();
  expect(await faultsOf(text)).toEqual([expect.stringMatching(/^steps\[0\].args.__proto__: a key cannot be named/)]);
});

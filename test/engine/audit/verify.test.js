// The copies here are built from the manual's description of the format, with none of the product's code.
import { createHash } from 'node:crypto';
import { verifyIncident } from 'takeback/operator';
import { afterAll, expect, test } from 'vitest';
import { Project } from '../../support/cli/project.js';

const project = new Project({ config: false });
afterAll(() => project.remove());

function chain(records) {
  let prev = '0'.repeat(64);
  return records.map((record, index) => {
    const body = JSON.stringify({ n: index + 1, prev, record }).slice(0, -1);
    prev = createHash('sha256').update(body).digest('hex');
    return `${body},"hash":"${prev}"}`;
  });
}

const records = [
  { type: 'incident', format: 1 },
  ...[100, 200, 300].map((cents) => ({ type: 'call', args: { cents, note: 'é😀'.repeat(20_000) } })),
  { type: 'end', at: '2030-01-31T00:00:00.000Z', sagas: 1, records: 3, gaps: 0 },
];
const lines = chain(records);
const { hash: head } = JSON.parse(lines.at(-1));
const forged = chain(records.with(2, { type: 'call', args: { cents: 1 } }));
const text = (some) => some.map((line) => `${line}\n`).join('');

function verify(content, options) {
  project.write('copy', content);
  return verifyIncident(project.path('copy'), options);
}

test.each([
  ['as written', text(lines)],
  ['with CRLF and a byte-order mark', `\ufeff${lines.join('\r\n')}`],
  ['with blank lines', `\n${lines.join('\n\n')}\n\n`],
  ['as UTF-16LE', Buffer.from(`\ufeff${text(lines)}`, 'utf16le')],
  ['as UTF-16BE', Buffer.from(`\ufeff${text(lines)}`, 'utf16le').swap16()],
])('a copy is intact %s', async (_name, content) => {
  expect(await verify(content, { head: head.toUpperCase() })).toMatchObject({
    intact: true,
    head,
    end: { records: 3 },
  });
});

test.each([
  ['changed', 3, text(lines).replace('"cents":200', '"cents":201')],
  ['changed', 5, text(lines).replace('"gaps":0', '"gaps":1')],
  ['changed', 3, text(lines.with(2, forged[2]))],
  ['changed', 2, text(lines.toSpliced(1, 0, 'a note'))],
  ['changed', 5, `${lines.join('\n')},`],
  ['removed', 1, text(lines.slice(1))],
  ['removed', 3, text(lines.toSpliced(2, 1))],
  ['reordered', 2, text([0, 3, 2, 1, 4].map((index) => lines[index]))],
  ['added', 3, text(lines.toSpliced(2, 0, lines[1]))],
  ['added', 6, text([...lines, ...lines])],
  ['cut-off', 5, text(lines.slice(0, -1))],
  ['cut-off', 4, text(lines.slice(0, 4)).slice(0, -100)],
  ['cut-off', 1, ''],
])('%s: line %i is named', async (damage, line, content) => {
  expect(await verify(content)).toMatchObject({
    intact: false,
    damage,
    line,
    message: expect.stringContaining(`ine ${line}`),
  });
});

test('a copy that was hashed again passes, except against the head that was kept', async () => {
  expect(await verify(text(forged))).toMatchObject({ intact: true });
  const { code, document } = await project.json(['audit', '--verify', 'copy', '--head', head]);
  expect({ code, ...document }).toMatchObject({ code: 1, intact: false, damage: 'other-head' });
});

test('what is no copy of this format is refused, and not called damaged', async () => {
  await expect(verify('{"type":"saga"}\n')).rejects.toThrow('is not an incident copy');
  await expect(verify(text(chain(records.with(0, { type: 'incident', format: 2 }))))).rejects.toThrow(
    'Upgrade takeback',
  );
  await expect(verify(text(lines), { head: 'abc' })).rejects.toThrow('64 hex digits');
  await expect(verifyIncident(project.directory)).rejects.toThrow('cannot be read');
});

// Files as Windows, macOS and spreadsheets save them, and files of any size.
import * as fs from 'node:fs';
import { files } from 'takeback/files';
import { chatTools } from 'takeback/openai';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { liveFiles } from '../../support/toolkits/files-live.js';

const hex = (digits) => Buffer.from(digits, 'hex');
const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const latin1 = (text) => Buffer.from(text, 'latin1');
const utf16 = (text) => Buffer.from(text, 'utf16le');
const refused = (why) => ({ refused: expect.stringContaining(why) });

/** 名前,住所 and 山田太郎,東京都 */
const SHIFT_JIS = hex('96bc914f2c8f5a8f8a0d0a8e52936391be98592c938c8b9e93730d0a');

test('a file that is read, changed and written back with LF is saved as it was before', async () => {
  const { put, call, bytes } = await liveFiles();
  const crlf = (text) => text.replaceAll('\n', '\r\n');
  const savers = {
    'utf-8': (text) => Buffer.from(text),
    'excel-utf-8': (text) => Buffer.from(`\ufeff${crlf(text)}`),
    'excel-windows': (text) => latin1(crlf(text).replace('€', '\x80')),
    'mac-line-ends': (text) => Buffer.from(text.replaceAll('\n', '\r')),
    'line-break-in-cell': (text) => Buffer.from(crlf(text).replace('two\r\n', 'two\n')),
    powershell: (text) => utf16(`\ufeff${crlf(text)}`),
    'big-endian': (text) => utf16(`\ufeff${text}`).swap16(),
    'no-mark': utf16,
    'utf-32': (text) => Buffer.from(Uint32Array.from(`\ufeff${text}`, (char) => char.codePointAt(0)).buffer).swap32(),
  };
  const [before, after] = ['café;£3 €\n"two\nlines";1\n', 'café;£3 €\n"two\nlines";2\nthé;4\n'];
  for (const [path, save] of Object.entries(savers)) {
    put(path, save(before));
    const { content, totalLines } = await call('read', { path });
    expect([path, content.replace(/\r\n?/g, '\n'), totalLines]).toEqual([path, before, 3]);
    await call('write', { path, content: after });
    expect(bytes(path), path).toEqual(save(after));
    await call('edit', { path, oldText: '2\nthé;4\n', newText: '1\n' });
    expect(bytes(path), path).toEqual(save(before));
  }
});

test('a write converts a file only when it is asked to', async () => {
  const { put, call, bytes } = await liveFiles();
  const cases = [
    [latin1('né\r\n'), { charset: 'utf-8' }, Buffer.from('né ✓\r\n')],
    [utf16('\ufeffa\r\n'), { charset: 'utf-8', lineEnding: 'lf' }, Buffer.from('né ✓\n')],
    [Buffer.from('ab\r\n'), { charset: 'utf-16le' }, utf16('\ufeffné ✓\r\n')],
    [Buffer.from('\ufeffa\n'), { bom: false }, Buffer.from('né ✓\n')],
    [Buffer.from('\ufeffa\n'), { charset: 'UTF8' }, Buffer.from('\ufeffné ✓\n')],
    [Buffer.from('\ufeffa\n'), { content: '\ufeffb' }, Buffer.from('\ufeffb')],
  ];
  for (const [old, more, wanted] of cases) {
    put('f', old);
    await call('write', { path: 'f', content: 'né ✓\n', ...more });
    expect(bytes('f'), JSON.stringify(more)).toEqual(wanted);
  }
});

describe('a file whose charset is a guess', () => {
  test('says so, and takes a new character only once its charset is named', async () => {
    const { put, call, bytes, live } = await liveFiles();
    const path = 'names.csv';
    put(path, SHIFT_JIS);
    expect(await call('read', { path })).toMatchObject({
      content: '名前,住所\r\n山田太郎,東京都\r\n',
      charset: 'cp932',
      note: expect.stringContaining('guess'),
    });
    const edit = { path, oldText: '太郎', newText: '表' };
    expect(await call('edit', edit)).toEqual(refused('call again with charset "cp932"'));
    expect(await call('write', { path, content: '表' })).toEqual(refused('call again with charset "cp932"'));
    expect(await call('edit', { ...edit, newText: '😀', charset: 'cp932' })).toEqual(refused('has no "😀"'));
    expect(bytes(path)).toEqual(SHIFT_JIS);
    await call('edit', { ...edit, charset: 'cp932' });
    expect(bytes(path)).toEqual(hex(SHIFT_JIS.toString('hex').replace('91be9859', '955c')));
    await live.undo();
    expect(bytes(path)).toEqual(SHIFT_JIS);
  });

  test('is never edited in the middle of a character', async () => {
    const { put, call, bytes } = await liveFiles();
    // Too short to be told from windows-1252. The second byte of 表 is a backslash.
    const script = (slash) => join('rem ', hex('955c8ea6'), `\r\ncd a${slash}b\r\nrem 2x3\r\n`);
    put('run.bat', script('\\'));
    const edit = { path: 'run.bat', oldText: '\\', newText: '/', all: true };
    expect(await call('edit', edit)).toEqual(refused('half of a character'));
    expect(await call('edit', { ...edit, charset: 'shift_jis' })).toMatchObject({ replaced: 1 });
    expect(bytes('run.bat')).toEqual(script('/'));
  });

  test('reads in the charset that is given', async () => {
    const { put, call } = await liveFiles();
    put('ru', hex('c8e2e0ed'));
    put('mac', hex('52656e8e0d'));
    expect(await call('read', { path: 'ru', charset: 'windows-1251' })).toMatchObject({ content: 'Иван' });
    expect(await call('read', { path: 'mac', charset: 'macintosh' })).toMatchObject({ content: 'René\r' });
    expect(await call('read', { path: 'ru', charset: 'hex' })).toEqual(refused('expected a charset'));
  });
});

test('bytes that are invalid, or have two spellings, survive an edit beside them', async () => {
  const { put, call, bytes } = await liveFiles();
  const notes = (word) => join(`Grüße\n${word}\n`, [0xa9, 10]);
  put('notes', notes('TODO'));
  const edit = { path: 'notes', oldText: 'TODO', newText: 'über' };
  expect(await call('edit', edit)).toEqual(refused('its charset is a guess'));
  await call('edit', { ...edit, charset: 'utf-8' });
  expect(bytes('notes')).toEqual(notes('über'));

  const { content } = await call('read', { path: 'notes', charset: 'utf-8' });
  expect(content).toBe('Grüße\nüber\n\ufffd\n');
  expect(await call('write', { path: 'notes', content: `${content}x`, charset: 'utf-8' })).toEqual(
    refused('lose them'),
  );
  expect(await call('edit', { ...edit, oldText: '\ufffd', charset: 'utf-8' })).toEqual(refused('would change them'));
  expect(bytes('notes')).toEqual(notes('über'));

  // Shift_JIS has ≒ as both 81E0 and 8790.
  put('twice', join(hex('879081e0'), ' 1'));
  await call('edit', { path: 'twice', oldText: '1', newText: '2', charset: 'shift_jis' });
  expect(bytes('twice')).toEqual(join(hex('879081e0'), ' 2'));
});

test('text that starts like a binary format, or has terminal colours, is text', async () => {
  const { put, call } = await liveFiles();
  for (const content of ['BMW;München\n', '\x1b[31mred\x1b[0m\n', '<meta charset="shift_jis">é', '']) {
    put('f', content);
    expect((await call('read', { path: 'f' })).content).toBe(content);
  }
});

describe('reading in parts', () => {
  async function partsOf(call, args) {
    const parts = [];
    for (let next = args; next;) {
      const part = await call('read', { path: 'big', encoding: args.encoding, ...next });
      parts.push(part.content ?? expect.unreachable(part.refused));
      next = part.next;
    }
    return parts;
  }

  test('gives all of a file with long lines, and never a part that was not asked for', async () => {
    const { put, call } = await liveFiles();
    const text = `first\r\n${'a😀"'.repeat(70_000)}\n${'line\n'.repeat(50_000)}last`;
    put('big', text);
    expect(await call('read', { path: 'big' })).toEqual(refused('give fromLine: 1'));
    const parts = await partsOf(call, { fromLine: 1 });
    expect(parts.join('') === text).toBe(true);
    expect(parts.every((part) => part.isWellFormed())).toBe(true);
    expect(await call('read', { path: 'big', fromColumn: 9 })).toEqual(refused('ends at column 7'));

    expect(await call('read', { path: 'big', encoding: 'base64' })).toEqual(refused('give fromByte: 1'));
    const encoded = await partsOf(call, { encoding: 'base64', fromByte: 1 });
    expect(encoded.join('') === Buffer.from(text).toString('base64')).toBe(true);
  });

  test('reaches the end of a file that is too large to hold', async () => {
    const { put, at, call, bytes } = await liveFiles();
    put('big', utf16(`\ufeff${`${'é'.repeat(998)}\r\n`.repeat(9000)}`));
    fs.appendFileSync(at('big'), utf16('the end\r\n'));
    expect(await call('read', { path: 'big', fromLine: 9001, fromColumn: 5 })).toMatchObject({ content: 'end\r\n' });
    expect((await call('search', { path: 'big', text: 'end' })).matches).toMatchObject([{ line: 9001, column: 5 }]);
    await call('write', { path: 'big', content: 'a\n' });
    expect(bytes('big')).toEqual(utf16('\ufeffa\r\n'));
  });

  test('never cuts a credential in two, which would get past its mask', async () => {
    const key = 'sk-live-0123456789abcdefghij';
    vi.stubEnv('SHOP_API_KEY', key);
    onTestFinished(() => vi.unstubAllEnvs());
    const { put, call } = await liveFiles();
    put('big', `${'x'.repeat(204_790)}${key}${'y'.repeat(100)}`);
    expect((await partsOf(call, { fromLine: 1 })).map((part) => part.includes(key))).toEqual([false, true]);
    expect(await call('read', { path: 'big', fromColumn: 204_795 })).toEqual(refused('fromColumn: 204791'));
    expect(await call('read', { path: 'big', encoding: 'base64', fromByte: 204_795 })).toEqual(
      refused('fromByte: 204791'),
    );
  });
});

test('a wide charset does not turn a credential into characters that get past its mask', async () => {
  vi.stubEnv('SHOP_API_KEY', 'sk-live-0123456789abcdefghij');
  onTestFinished(() => vi.unstubAllEnvs());
  const { put, live, root } = await liveFiles();
  put('.env', `SHOP_API_KEY=${process.env.SHOP_API_KEY}\n`);
  const { dispatch } = chatTools(live, { tools: files({ root }) });
  for (const charset of ['utf-16le', 'UTF_16BE', 'ucs2']) {
    const read = { name: 'files_read', arguments: JSON.stringify({ path: '.env', charset }) };
    const { content } = await dispatch({ id: charset, type: 'function', function: read });
    expect(JSON.parse(content).result.content).toBe('SHOP_API_KEY=[redacted]\n');
  }
});

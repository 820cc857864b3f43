// `checkpointed()` on a server in a process of its own, with real databases.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { Conflict, Refused, Unavailable } from 'takeback';
import { checkpointed } from 'takeback/mcp';
import { drill } from 'takeback/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { wrapTools } from '../../../dist/toolkits/mcp/tools.js';
import { blobsFor } from '../../../dist/platform/blobs/content.js';
import { FolderStore } from '../../../dist/platform/blobs/folder.js';
import { node22, withoutNode22 } from '../../support/agents/run-script.js';
import { silent, unique } from '../../support/harness.js';
import { step } from '../../support/toolkits/files-world.js';
import { commandOf, start } from '../../support/mcp/contracts-servers.js';
import { contentOf, SERVER, shop, using } from '../../support/mcp/folder-world.js';

const SELL = { path: 'shop.db', text: `DELETE FROM orders WHERE item = 'tea'; INSERT INTO search VALUES ('sold')` };

/** `call` runs a tool's hooks in the engine's order, and resolves to the step. */
async function setUp(made = shop(), options, contract) {
  const upstream = await start([...SERVER, made.root], made.base);
  const given = checkpointed({ path: made.root, undoable: '*,!publish', settle: 0, ...options }, contract);
  const tools = Object.fromEntries((await wrapTools(upstream, undefined, given)).map(({ tool }) => [tool.name, tool]));
  const store = new FolderStore(made.blobs);
  const attempt = (time = 50_000) => ({ signal: AbortSignal.timeout(time), notAfter: new Date(Date.now() + time) });

  async function prepare(name, args) {
    const [tool, key] = [tools[name], unique('key')];
    const blobs = blobsFor(store, { namespaceId: 'test', saga: 'saga', step: key });
    const context = { args, key, forwardKey: key, blobs, log: silent };
    context.before = await tool.snapshot({ ...context, ...attempt() });
    const hook = (which) => (more) => tool[which]({ ...context, ...attempt(), ...more });
    async function run(time) {
      context.result = await tool.run({ ...context, ...attempt(time), wrote: (after) => (context.after = after) });
      return { context, undo: hook('undo'), verify: hook('verifyUndo'), noUndo: hook('noUndo') };
    }
    return run;
  }
  const call = async (name, args, time) => (await prepare(name, args))(time);
  const read = async (name, args = {}) => JSON.parse((await upstream.call(name, args)).content[0].text);
  return { ...made, upstream, tools, prepare, call, read };
}

/** Another program with the database open. `ask` runs SQL there, and resolves to its rows. */
async function otherProgram(file) {
  const source = `
    const database = require(${JSON.stringify(createRequire(import.meta.url).resolve('better-sqlite3'))})(process.argv[1]);
    process.on('message', (sql) => {
      const statement = database.prepare(sql);
      process.send(statement.reader ? statement.raw().all() : statement.run());
    });`;
  const child = spawn(process.execPath, ['-e', source, file], {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  });
  onTestFinished(() => child.kill());
  const ask = async (sql) => (child.send(sql), (await once(child, 'message'))[0]);
  await ask('SELECT * FROM sqlite_master');
  return { ask, close: () => (child.kill(), once(child, 'exit')) };
}

test('a checkpointed tool keeps its contract under every fault of the drill', { timeout: 180_000 }, async () => {
  const { tools, blobs, observe } = await setUp();
  const first = observe();
  const plan = { steps: [step('sql_and_note', SELL)] };
  const report = await drill({ tools: [tools.sql_and_note], blobs }, plan, { observe });
  expect(report).toMatchObject({ verdict: 'passed', differences: [], unobserved: [], leftBehind: [] });
  expect(observe()).toEqual(first);
});

describe.each(['WAL', 'DELETE'])('a database with journal mode %s that the server holds open', (mode) => {
  test('is restored step by step, with its files, and the server sees each state', async () => {
    const { call, read, observe } = await setUp(shop(mode));
    const count = () => read('read_rows', { path: 'shop.db', text: 'SELECT count(*) FROM orders' });
    const first = observe();
    const sold = await call('sql_and_note', SELL);
    const [second, pid] = [observe(), await read('read_pid')];
    const dropped = await call('sql', { path: 'shop.db', text: 'DROP TABLE orders; PRAGMA user_version = 4' });
    expect(await dropped.verify()).toBe('not as before the call: shop.db');

    expect(await dropped.undo()).toEqual({});
    expect([observe(), await dropped.verify(), await count()]).toEqual([second, true, [[1]]]);
    expect(await read('read_pid')).not.toBe(pid);
    expect(await sold.undo()).toEqual({});
    expect([observe(), await count(), await read('read_notes')]).toEqual([first, [[2]], 'first;']);
  });

  test('is no conflict when only its bytes have changed', async () => {
    const { at, call, observe } = await setUp(shop(mode));
    const first = observe();
    const sold = await call('sql', SELL);
    const bytes = fs.readFileSync(at('shop.db'));
    using(at('shop.db'), (database) => database.exec('VACUUM; ANALYZE; PRAGMA wal_checkpoint(TRUNCATE)'));
    expect(fs.readFileSync(at('shop.db')).equals(bytes)).toBe(false);
    await sold.undo();
    expect(observe()).toEqual(first);
  });

  test('is restored under another open connection, once its transaction has ended', async () => {
    const { at, call, observe } = await setUp(shop(mode));
    const other = await otherProgram(at('shop.db'));
    const sold = await call('sql_and_note', SELL);
    const left = observe();
    await other.ask('BEGIN IMMEDIATE');
    await expect(sold.undo()).rejects.toThrow(Unavailable);
    expect(observe()).toEqual(left);

    await other.ask('ROLLBACK');
    await sold.undo();
    await other.ask(`INSERT INTO orders (item) VALUES ('jam')`);
    const items = 'SELECT item FROM orders ORDER BY id';
    expect((await other.ask(items)).flat()).toEqual(['tea', 'café', 'jam']);
    expect(using(at('shop.db'), (database) => database.prepare(items).pluck().all())).toEqual(['tea', 'café', 'jam']);
  });
});

describe("a person's edit", () => {
  test.each([
    ['a row', `UPDATE orders SET price = 2.0000000000000004`],
    ['text after a zero byte', `UPDATE "odd ""name""" SET value = 'a' || char(0) || 'c' WHERE key = 'text'`],
    ['the schema', 'DROP INDEX by_item'],
  ])('of %s is a conflict, and nothing is written', async (_what, sql) => {
    const { at, call, observe } = await setUp();
    const sold = await call('sql_and_note', SELL);
    using(at('shop.db'), (database) => database.exec(sql));
    const left = observe();
    await expect(sold.undo()).rejects.toEqual(new Conflict('someone else has changed shop.db'));
    expect(observe()).toEqual(left);
  });

  test('of a file leaves the database alone too, and a forced undo saves both', async () => {
    const { at, put, base, call, observe } = await setUp();
    const first = observe();
    const sold = await call('sql_and_note', SELL);
    put('notes.txt', 'mine');
    const left = observe();
    await expect(sold.undo()).rejects.toThrow(Conflict);
    expect(observe()).toEqual(left);

    await sold.undo({ force: true });
    expect(observe()).toEqual(first);
    const { blobs, key } = sold.context;
    const saved = (await blobs.saved(key, { earlier: true })).flatMap(({ files }) => files);
    expect(saved.map(({ path }) => path).sort()).toEqual(['notes.txt', 'shop.db']);
    fs.writeFileSync(`${base}/saved.db`, await blobs.read(saved.find(({ path }) => path === 'shop.db').content));
    expect([contentOf(`${base}/saved.db`), contentOf(at('shop.db'))]).toEqual([left['shop.db'], first['shop.db']]);
  });

  test('that lands after the comparison is not written over', async () => {
    const { at, call } = await setUp();
    const sold = await call('sql', SELL);
    const other = await otherProgram(at('shop.db'));
    const { blobs } = sold.context;
    const save = (...given) => other.ask(`UPDATE orders SET item = 'mine'`).then(() => blobs.save(...given));
    await expect(sold.undo({ blobs: { ...blobs, save } })).rejects.toThrow(Conflict);
    expect(await other.ask('SELECT item FROM orders')).toEqual([['mine']]);
  });
});

describe('a database that the call', () => {
  const create = 'PRAGMA journal_mode = WAL; CREATE TABLE t (a); INSERT INTO t VALUES (1)';

  test.each([
    ['created in a new folder', 'sql', { path: 'new/deep/b.db', text: create }],
    ['gave its first table', 'sql', { path: 'empty.db', text: create }],
    ['deleted', 'remove', { path: 'shop.db' }],
    ['deleted with its folder', 'remove', { path: 'project' }],
    ['wrote text over', 'overwrite', { path: 'shop.db', text: 'oops' }],
  ])('%s is undone', async (_what, name, args) => {
    const made = shop();
    made.put('empty.db', '');
    made.put('my-journal', 'no database has this name');
    fs.copyFileSync(made.at('shop.db'), made.at('project/src/copy.db'));
    const { at, call } = await setUp(made);
    const observe = () => ({ ...made.observe(), 'empty.db': fs.statSync(at('empty.db')).size });
    const first = observe();
    const done = await call(name, args);
    expect(observe()).not.toEqual(first);
    expect([await done.undo(), await done.verify()]).toEqual([{}, true]);
    expect(observe()).toEqual(first);
    expect(fs.readdirSync(made.root).filter((each) => /-(wal|shm)$/.test(each))).toEqual([]);
  });

  test.each([
    ['an empty file', 'data.store', { path: 'data.store', text: 'PRAGMA journal_mode = WAL; CREATE TABLE t (a)' }],
    ['a text file', 'old.db', { path: 'old.db', text: '' }],
  ])('made of %s goes back to that file, unless a person has changed it', async (_name, path, args) => {
    const made = shop();
    made.put(path, args.text ? '' : 'text');
    const { call, observe, at } = await setUp(made);
    const first = observe();
    const tool = args.text ? 'sql' : 'overwrite';
    const created = await call(tool, args);
    expect(await created.verify()).toBe(`not as before the call: ${path}`);
    expect([await created.undo(), await created.verify(), observe()]).toEqual([{}, true, first]);
    expect([await created.undo({ interrupted: true }), observe()]).toEqual([{}, first]);

    const again = await call(tool, args);
    using(at(path), (database) => database.exec('CREATE TABLE theirs (a)'));
    await expect(again.undo()).rejects.toThrow(Conflict);
    expect(contentOf(at(path))).toContain('theirs');
  });

  test('created is not removed while another program has it open', async () => {
    const { at, call } = await setUp();
    const created = await call('sql', { path: 'b.db', text: create });
    const other = await otherProgram(at('b.db'));
    await expect(created.undo()).rejects.toThrow('another program has b.db open');
    await other.close();
    await created.undo();
    expect(fs.existsSync(at('b.db'))).toBe(false);
  });
});

describe('a server that', () => {
  test('writes after it has answered is waited for', async () => {
    const { call, text } = await setUp(shop(), { settle: undefined });
    const appended = await call('append_later', { text: 'late;' });
    expect([text('notes.txt'), await appended.noUndo()]).toEqual(['first;late;', false]);
    await appended.undo();
    expect(text('notes.txt')).toBe('first;');
  });

  test('writes as it stops has that reported', async () => {
    const { call } = await setUp();
    const appended = await call('append_and_index_at_exit', { text: 'x' });
    expect(await appended.undo()).toEqual({ residue: expect.stringContaining('changed index.txt as it stopped') });
  });

  test('does not answer is stopped before its changes are read', async () => {
    const { call, text, read } = await setUp();
    const pid = await read('read_pid');
    const hung = await call('append_and_hang', { text: 'x' }, 5000);
    expect(() => process.kill(pid, 0)).toThrow('ESRCH');
    await hung.undo();
    expect(text('notes.txt')).toBe('first;');
  });

  test('fails is refused if nothing changed, and can be undone if something did', async () => {
    const { call, text } = await setUp();
    await expect(call('sql', { path: 'shop.db', text: 'DELETE FROM nothing' })).rejects.toThrow(Refused);
    const failed = await call('append_and_fail', { text: 'x' });
    expect(failed.context.after.failure).toContain('the index is full');
    await failed.undo();
    expect(text('notes.txt')).toBe('first;');
  });

  test("runs an approved tool after a checkpoint does not have that tool's changes undone", async () => {
    const { prepare, tools } = await setUp();
    const run = await prepare('append_now', { text: 'x' });
    await tools.publish.run({ args: { text: 'news' }, signal: AbortSignal.timeout(30_000) });
    await expect(run()).rejects.toThrow(Unavailable);
  });
});

describe('the options', () => {
  test('one file leaves its neighbours out, and so does `ignore`', async () => {
    for (const options of [({ at }) => ({ path: at('shop.db') }), () => ({ ignore: ['*.txt'] })]) {
      const made = shop();
      const { call, at, text } = await setUp(made, options(made));
      const first = contentOf(at('shop.db'));
      await (await call('sql_and_note', SELL)).undo();
      expect([contentOf(at('shop.db')), text('notes.txt')]).toEqual([first, `first;${SELL.text}`]);
    }
  });

  test('a wildcard leaves reads, exclusions and what a contract has judged as they are', async () => {
    const contract = () => ({ remove: { reversibility: 'catastrophic' }, sql: { confirm: true } });
    const { tools } = await setUp(shop(), {}, contract);
    expect(tools).toMatchObject({
      read_notes: { reversibility: 'read' },
      publish: { reversibility: 'irreversible' },
      remove: { reversibility: 'catastrophic' },
      sql: { reversibility: 'compensable', confirm: true },
    });
  });

  test('a contract that checkpoints a database of the same folder still runs', async () => {
    const made = shop();
    const inner = checkpointed({ path: made.at('shop.db'), undoable: 'sql', settle: 0 });
    const { call, observe } = await setUp(made, { undoable: 'sql' }, inner);
    const first = observe();
    const sold = await call('sql', SELL);
    expect(observe()).not.toEqual(first);
    await sold.undo();
    expect(observe()).toEqual(first);
  });

  test('a shipped contract keeps its tools', async () => {
    const { root, base } = shop();
    const upstream = await start(commandOf('filesystem', root), base);
    const overlays = await checkpointed({ path: root, undoable: '*,edit_file' })(upstream);
    expect([overlays.write_file.noUndo, overlays.edit_file.noUndo]).toEqual([undefined, expect.any(Function)]);
  });

  test.each([
    [{ undoable: 'sql,apend_now' }, /"apend_now", which matches no tool of the server; did you mean "append_now"/],
    [{ undoable: '*,!pubilsh' }, /"pubilsh", which matches no tool/],
    [{ undoable: ' , ' }, /names no tool/],
    [{ path: '/no/such/folder' }, /nothing to checkpoint at \/no\/such\/folder/],
    [{ settle: '2' }, /settle: expected a duration/],
  ])('%j is refused at the start', async (options, message) => {
    await expect(setUp(shop(), options)).rejects.toThrow(message);
  });
});

describe('without better-sqlite3', () => {
  const dist = (path) => JSON.stringify(new URL(`../../../dist/toolkits/mcp/${path}`, import.meta.url).href);
  const hook = `export const resolve = (name, context, next) => next(name.replace('better-sqlite3', 'missing'), context)`;
  async function run(node, source, ...args) {
    const prelude = `(await import('node:module')).register(${JSON.stringify(`data:text/javascript,${hook}`)});`;
    return (await promisify(execFile)(node, ['--input-type=module', '-e', prelude + source, ...args])).stdout;
  }

  test('or node:sqlite, a folder with a database is refused with the next step, and any other works', async () => {
    const { root, at } = shop();
    const source = `
      process.getBuiltinModule = () => undefined;
      const { checkpointed } = await import(${dist('index.js')});
      const upstream = { info: {}, tools: [{ name: 'sql' }], whileStopped() {} };
      for (const path of process.argv.slice(1))
        console.log(await checkpointed({ path, undoable: 'sql' })(upstream).then(() => 'ready', (error) => error.message));`;
    expect(await run(process.execPath, source, root, at('project'))).toMatch(
      /shop\.db is a SQLite database.*Node 22\.16.*npm install better-sqlite3@12.*\nready\n$/,
    );
  });

  test.skipIf(withoutNode22('node:sqlite'))("Node's own driver copies, compares and restores", async () => {
    const { at, base } = shop();
    const first = contentOf(at('shop.db'));
    const source = `
      import assert from 'node:assert';
      import { DatabaseSync } from 'node:sqlite';
      const { backUp, digestOf, versionOf } = await import(${dist('checkpoint/sqlite.js')});
      const [file, copy] = process.argv.slice(1);
      await backUp(file, copy, () => {});
      const other = new DatabaseSync(file);
      other.exec('DELETE FROM orders; BEGIN IMMEDIATE');
      await assert.rejects(backUp(copy, file, () => {}), /locked/);
      other.exec('ROLLBACK');
      let checks = 0;
      await assert.rejects(backUp(copy, file, () => assert(++checks < 2, 'called off')), /called off/);
      assert.notEqual(await digestOf(file), await digestOf(copy));
      const version = versionOf(file);
      await backUp(copy, file, (untouched) => assert(!untouched || versionOf(file) === version));
      console.log(await digestOf(file));`;
    const digest = await run(node22, source, at('shop.db'), `${base}/copy.db`);
    const { digestOf } = await import('../../../dist/toolkits/mcp/checkpoint/sqlite.js');
    expect([contentOf(at('shop.db')), digest.trim()]).toEqual([first, await digestOf(at('shop.db'))]);
  });
});

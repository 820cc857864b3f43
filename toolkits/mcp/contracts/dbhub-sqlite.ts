// DBHub on a SQLite file. A write is undone from a checkpoint of the whole database.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Tool } from '../../../contract/tool.js';
import { sqliteFault } from '../checkpoint/driver.js';
import { type FolderTools, folderTools } from '../checkpoint/tools.js';
import type { Upstream } from '../contract.js';
import { byCall, type Hooks } from './by-call.js';
import { rowsIn } from './dbhub-tool.js';
import { read } from './server.js';
import {
  type Asking,
  asking,
  type Call,
  mustOpenNoTransaction,
  type Reading,
  reading,
  readUnless,
  spoken,
  tokensIn,
  UNREAD,
} from './sql-calls.js';
import { allTokensOf, has, isQuery, nameOf, sqlOf, type Token, withoutExplain } from './sql-statement.js';

type Statement = Reading | Asking | { reversibility: 'compensable' };

/** The pragmas that only describe the schema. */
const PRAGMAS = ['table_info', 'table_xinfo', 'table_list', 'index_list', 'index_info', 'foreign_key_list'];
/** SQLite reads these in its own way: a square bracket is a quote, and `@name(…)` is a parameter that can hold one. */
const UNCLEAR = ['[', '@', ':', '#'];
/** Words that reach another file, or leave something in the server's connection. */
const BEYOND = ['attach', 'detach', 'vacuum', 'pragma', 'temp', 'temporary', 'begin', 'savepoint'];
const WITH_EFFECTS = ['load_extension', 'pragma_optimize'];

/** SQLite also takes a name in single quotes, and in any case. */
const named = (tokens: Token[], names: string[]): string | undefined =>
  tokens.map((token) => nameOf(token).replaceAll("'", '').toLowerCase()).find((name) => names.includes(name));

function onlyReads(tokens: Token[]): boolean {
  const [first, second, third] = tokens.map(({ word }) => word);
  if (named(tokens, WITH_EFFECTS)) return false;
  if (first === 'pragma') return PRAGMAS.includes(second ?? '') && third !== '.';
  return isQuery(first === 'explain' && second === 'query' ? tokens.slice(3) : withoutExplain(tokens));
}

export async function dbhubOnSqlite(upstream: Upstream, name: string): Promise<Partial<Tool>> {
  const filesOpen = async (signal?: AbortSignal): Promise<unknown[]> =>
    rowsIn(await read(upstream, name, { sql: 'SELECT file FROM pragma_database_list' }, signal)).map(
      ({ file }) => file,
    );

  /** Only a server on this machine can open a database in a folder that was made just now. */
  async function mustSeeThisDisk(): Promise<void> {
    const folder = await mkdtemp(join(tmpdir(), 'takeback-sqlite-'));
    const file = join(folder, 'empty.db').replaceAll("'", "''");
    await read(upstream, name, { sql: `ATTACH '${file}' AS takeback; DETACH takeback` }).finally(() =>
      rm(folder, { recursive: true, force: true }),
    );
  }

  async function checkpoints(): Promise<FolderTools | undefined> {
    const [path] = await filesOpen();
    if (!path || typeof path !== 'string' || !upstream.whileStopped) return undefined;
    await mustSeeThisDisk();
    return folderTools(upstream, { path, settle: 0, confined: true });
  }
  const noDriver = await sqliteFault();
  const folder = noDriver ? undefined : await checkpoints().catch(() => undefined);
  const undoable = folder?.undoable(name);

  async function choose(call: Call): Promise<Statement> {
    const [tokens, statement] = [allTokensOf(call.args.sql ?? ''), tokensIn(call)];
    if (!tokens || has(tokens, ...UNCLEAR)) return UNREAD;
    if (statement) mustOpenNoTransaction(statement);
    if (statement && onlyReads(statement)) return { reversibility: 'read' };
    if (!undoable) return readUnless(noDriver ?? 'its database is not a file on this machine');
    const word = named(tokens, [...BEYOND, ...WITH_EFFECTS]);
    if (word) return readUnless(`it has the word ${word}`);
    if ((await filesOpen(call.signal)).length > 1) return readUnless('the server has other databases open');
    return { reversibility: 'compensable' };
  }

  function hooksFor(choice: Statement): Hooks {
    if (choice.reversibility === 'read') return reading((sql, signal) => read(upstream, name, { sql }, signal));
    if (choice.reversibility === 'irreversible')
      return { ...asking(upstream, name, choice), ...(folder && { run: folder.inTurn(name) }) };
    const run = undoable?.run;
    if (!run) throw new Error(`its database cannot be restored from here: ${noDriver ?? 'the file was not found'}`);
    return {
      ...undoable,
      // The server is sent the statements that were checked, which have no comments.
      run: (call): unknown => run({ ...call, args: { sql: sqlOf(allTokensOf((call as Call).args.sql ?? '') ?? []) } }),
      describe: (call) => `Change the database: ${spoken(call)}`,
    };
  }
  return { ...byCall(choose, hooksFor), timeout: '5m' };
}

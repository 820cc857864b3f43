// DBHub on a SQLite file. A write is undone from a checkpoint of the whole database.
import { join } from 'node:path';
import type { Tool } from '../../../../contract/tool.js';
import { withScratchFolder } from '../../../shared/scratch.js';
import { sqliteFault } from '../../checkpoint/driver.js';
import { type FolderTools, folderTools } from '../../checkpoint/tools.js';
import type { Upstream } from '../../contract.js';
import { rowsIn } from './dbhub-tool.js';
import { read } from '../server.js';
import { type Call, displaySql, mustOpenNoTransaction, NOT_PARSED, sqlTool } from './sql-tool.js';
import { allTokensOf, has, isQuery, nameOf, sqlOf, type Token, withoutExplain } from './sql-statement.js';

/** The pragmas that only describe the schema. */
const PRAGMAS = ['table_info', 'table_xinfo', 'table_list', 'index_list', 'index_info', 'foreign_key_list'];
/** SQLite reads these in its own way: a square bracket is a quote, and `@name(…)` is a parameter that can hold one. */
const UNCLEAR = ['[', '@', ':', '#'];
/** Words that reach another file, or leave something in the server's connection. */
const NOT_UNDOABLE = ['attach', 'detach', 'vacuum', 'pragma', 'temp', 'temporary', 'begin', 'savepoint'];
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
  const mustSeeThisDisk = (): Promise<unknown> =>
    withScratchFolder((folder) => {
      const file = join(folder, 'empty.db').replaceAll("'", "''");
      return read(upstream, name, { sql: `ATTACH '${file}' AS takeback; DETACH takeback` });
    });

  async function checkpoints(): Promise<FolderTools | undefined> {
    const [path] = await filesOpen();
    if (!path || typeof path !== 'string' || !upstream.whileStopped) return undefined;
    await mustSeeThisDisk();
    return folderTools(upstream, { path, settle: 0, confined: true });
  }
  const noDriver = await sqliteFault();
  const folder = noDriver ? undefined : await checkpoints().catch(() => undefined);
  const undoable = folder?.undoable(name);

  const tool = sqlTool(upstream, name, {
    async classify(statement, { args, signal }) {
      const tokens = allTokensOf(args.sql ?? '');
      if (!tokens || has(tokens, ...UNCLEAR)) return NOT_PARSED;
      if (statement) mustOpenNoTransaction(statement);
      if (statement && onlyReads(statement)) return undefined;
      if (!undoable) return noDriver ?? 'its database is not a file on this machine';
      const word = named(tokens, [...NOT_UNDOABLE, ...WITH_EFFECTS]);
      if (word) return `it has the word ${word}`;
      return (await filesOpen(signal)).length > 1 ? 'the server has other databases open' : {};
    },
    read: (sql, signal) => read(upstream, name, { sql }, signal),
    runApproved: folder?.inTurn(name),
    undoable() {
      const run = undoable?.run;
      if (!run) throw new Error(`its database cannot be restored from here: ${noDriver ?? 'the file was not found'}`);
      return {
        ...undoable,
        // The server is sent the statements that were checked, which have no comments.
        run: (call): unknown =>
          run({ ...call, args: { sql: sqlOf(allTokensOf((call as Call).args.sql ?? '') ?? []) } }),
        describe: (call) => `Change the database: ${displaySql(call)}`,
      };
    },
  });
  return { ...tool, timeout: '5m' };
}

// What a trigger's source shows of its writes. This is no full parser: it finds INSERT, UPDATE and DELETE statements.
import type { Table } from './database.js';

const TOKEN = /--[^\n]*|\/\*[^]*?\*\/|'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|[\w$\u0080-\uffff]+|==|\S/g;

/** Lower-case words and signs, without comments. A quoted name keeps its quotes, so it is never taken for a keyword. */
export function tokensOf(source: string): string[] {
  return (source.toLowerCase().match(TOKEN) ?? []).filter((token) => !/^(--|\/\*)/.test(token));
}

const unquoted = (token: string): string => (/^["`[']/.test(token) ? token.slice(1, -1) : token);

/** Splits at each `word` that is outside brackets. */
function split(tokens: string[], word: string): string[][] {
  const parts: string[][] = [[]];
  let depth = 0;
  for (const token of tokens) {
    depth += Number(token === '(') - Number(token === ')');
    if (token === word && depth <= 0) parts.push([]);
    else parts.at(-1)?.push(token);
  }
  return parts;
}

/** The table that is named from `start` on, without its schema. */
function tableAt(tokens: string[], start: number): string {
  let at = tokens[start] === 'only' ? start + 1 : start;
  while (tokens[at + 1] === '.') at += 2;
  return unquoted(tokens[at] ?? '');
}

/** The columns that a WHERE clause compares with those of the trigger's own row, as in `id = NEW.id`. */
function pinnedColumns(where: string[]): string[] {
  if (split(where, 'or').length > 1) return [];
  const parts = split(where, 'and');
  if (parts.length > 1) return parts.flatMap(pinnedColumns);
  if (where[0] === '(' && where.at(-1) === ')') return pinnedColumns(where.slice(1, -1));
  const sides = ['=', '==', 'is'].map((sign) => split(where, sign)).find(({ length }) => length === 2) ?? [];
  const isTriggerRow = (side: string[]): boolean => /^(new|old)$/.test(unquoted(side[0] ?? ''));
  const names = sides
    .filter((side) => side.length === 1 || (side.length === 3 && side[1] === '.'))
    .map((side) => unquoted(side.at(-1) ?? ''));
  return names.length === 2 && names[0] === names[1] && sides.filter(isTriggerRow).length === 1 ? names : [];
}

export interface TriggerWrites {
  /** It runs an UPDATE of its own row, as every stamping trigger on SQLite does. */
  updatesOwnRow: boolean;
  /** Where else it writes, such as "audit" or "other rows of items". */
  elsewhere?: string;
}

export function writesIn(body: string[], table: Table): TriggerWrites {
  const own = tableAt(tokensOf(table.sql), 0);
  const keys = [table.key, ...table.uniques, ['rowid'], ['_rowid_'], ['ctid']].filter(({ length }) => length > 0);
  let updatesOwnRow = false;
  for (const tokens of split(body, ';')) {
    for (const [at, word] of tokens.entries()) {
      // SQLite allows a clause such as OR IGNORE after the verb.
      const next = tokens[at + 1] === 'or' ? at + 3 : at + 1;
      const isUpdate = word === 'update' && tokens.includes('set', next) && !/^(for|key)$/.test(tokens[at - 1] ?? '');
      const isOther = /^((insert|replace|merge) into|delete from)$/.test(`${word} ${tokens[next]}`);
      if (!isUpdate && !isOther) continue;
      const target = tableAt(tokens, isUpdate ? next : next + 1);
      const where = split(tokens.slice(next), 'where')[1] ?? [];
      const pinned = isUpdate && target === own ? pinnedColumns(split(where, 'returning')[0] ?? []) : [];
      if (!keys.some((key) => key.every((name) => pinned.includes(name.toLowerCase()))))
        return { updatesOwnRow, elsewhere: target === own ? `other rows of ${table.name}` : target };
      updatesOwnRow = true;
    }
  }
  return { updatesOwnRow };
}

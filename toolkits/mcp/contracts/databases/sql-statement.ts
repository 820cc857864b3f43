// Parses just enough of an agent's SQL to classify it. Anything ambiguous is not parsed, and needs approval.
export interface Token {
  /** As it was written, with the white space before it. A comment counts as one space. */
  text: string;
  /** A keyword or a bare name in lower case, a symbol, or quoted text with its quotes. */
  word: string;
  /** How many brackets are open around it. */
  depth: number;
}

export interface Write {
  verb: 'insert' | 'update' | 'delete';
  /** The table's name, as it was written. */
  table: string;
  /** What the statement calls the table: its alias, or its name. */
  alias: string;
  /** What follows `FROM` in a query for the rows that an update or a delete changes. */
  from: string;
  /** The columns that an update sets. */
  columns: string[];
  returns: boolean;
}

/**
 * It matches nothing that two SQL readers could end at different places: a dollar quote, a backslash before a quote,
 * a nested comment or a backtick.
 */
const TOKEN = new RegExp(
  [
    String.raw`(?<space>[ \t\r\n]+)`,
    String.raw`(?<comment>--[^\r\n]*(?=\r?\n|$)|/\*(?:(?!/\*|\*/)[^])*\*/)`,
    String.raw`'(?:[^'\\]|''|\\(?!'))*'`,
    String.raw`"(?:[^"]|"")+"`,
    String.raw`[A-Za-z_\u0080-\uffff][\w\u0080-\uffff]*`,
    String.raw`\d+(?:\.\d*)?(?:[eE][-+]?\d+)?(?!\w)`,
    String.raw`(?!--|/\*)[-+*/<>=~!@#%^&|?(),.:;[\]]`,
  ].join('|'),
  'y',
);
const BRACKETS: Record<string, number> = { '(': 1, '[': 1, ')': -1, ']': -1 };
const LONGEST_STATEMENT = 1 << 20;

/** The tokens of a text that is certainly one statement. */
export function tokensOf(sql: string): Token[] | undefined {
  const tokens = allTokensOf(sql);
  return tokens && !has(tokens, ';') ? tokens : undefined;
}

/** The tokens of one statement or several, without the last semicolon. */
export function allTokensOf(sql: string): Token[] | undefined {
  if (sql.length > LONGEST_STATEMENT || sql.includes('\0')) return undefined;
  const tokens: Token[] = [];
  let [space, depth] = ['', 0];
  for (TOKEN.lastIndex = 0; TOKEN.lastIndex < sql.length;) {
    const match = TOKEN.exec(sql);
    if (!match) return undefined;
    const [text] = match;
    if (match.groups?.space ?? match.groups?.comment) {
      space += match.groups.space ?? ' ';
      continue;
    }
    const step = Object.hasOwn(BRACKETS, text) ? (BRACKETS[text] ?? 0) : 0;
    const word = /^['"]/.test(text) ? text : text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
    tokens.push({ text: space + text, word, depth: Math.min(depth, depth + step) });
    [space, depth] = ['', depth + step];
    if (depth < 0) return undefined;
  }
  while (tokens.at(-1)?.word === ';') tokens.pop();
  return depth === 0 && tokens.length > 0 ? tokens : undefined;
}

export const has = (tokens: Token[], ...words: string[]): boolean => tokens.some(({ word }) => words.includes(word));

export const sqlOf = (tokens: Token[]): string =>
  tokens
    .map(({ text }) => text)
    .join('')
    .trim();

const isName = (token?: Token): boolean => /^["a-z_\u0080-\uffff]/.test(token?.word ?? '');
export const nameOf = ({ word }: Token): string =>
  word.startsWith('"') ? word.slice(1, -1).replaceAll('""', '"') : word;

/** Whether it is a query by its words. A function that it calls may still write. */
export function isQuery(tokens: Token[]): boolean {
  const first = tokens.find(({ word }) => word !== '(')?.word ?? '';
  return ['select', 'with', 'values', 'table'].includes(first) && !has(tokens, 'insert', 'update', 'delete', 'into');
}

/** Each name that could be a function's. PostgreSQL also reads `t.f` as `f(t)`. */
export const calledIn = (tokens: Token[]): string[] =>
  tokens
    .filter((token, index) => isName(token) && (tokens[index + 1]?.word === '(' || tokens[index - 1]?.word === '.'))
    .map(nameOf);

/** The statement that an `EXPLAIN` is about, or the statement itself. */
export function withoutExplain(tokens: Token[]): Token[] {
  if (tokens[0]?.word !== 'explain') return tokens;
  const options = tokens[1]?.word === '(' ? tokens.findIndex(({ word, depth }) => word === ')' && depth === 0) : 0;
  const rest = tokens.slice(options + 1);
  return rest.slice(rest.findIndex(({ word }) => !['analyze', 'analyse', 'verbose'].includes(word)));
}

/** An `INSERT … VALUES`, or an `UPDATE` or `DELETE` that joins no other table. */
export function writeIn(tokens: Token[]): Write | undefined {
  const verb = tokens[0]?.word;
  if (verb !== 'insert' && verb !== 'update' && verb !== 'delete') return undefined;
  const word = (index: number): string => tokens[index]?.word ?? '';
  const outer = (wanted: string): number =>
    tokens.findIndex(
      (token, index) => token.depth === 0 && token.word === wanted && !['distinct', '.'].includes(word(index - 1)),
    );

  const start = verb === 'update' ? 1 : 2;
  const nameEnd = start + (word(start + 1) === '.' ? 3 : 1);
  const following = { insert: ['(', 'values', 'default'], update: ['set'], delete: ['where', 'returning', ''] }[verb];
  const aliasEnd = following.includes(word(nameEnd)) ? nameEnd : nameEnd + (word(nameEnd) === 'as' ? 2 : 1);
  const alias = tokens[aliasEnd - 1];
  if (!alias || !isName(alias) || word(start) === 'only' || !following.includes(word(aliasEnd))) return undefined;
  // An upsert changes rows that are not known beforehand, and a query can insert any number of them.
  if (verb === 'insert' && (outer('values') < 0 || outer('select') >= 0 || has(tokens, 'update'))) return undefined;
  if (verb === 'update' && outer('from') >= 0) return undefined;

  const end = outer('returning') < 0 ? tokens.length : outer('returning');
  const where = outer('where') < 0 ? end : outer('where');
  const targets = tokens.filter(
    (_, index) =>
      verb === 'update' &&
      index < where &&
      (index === aliasEnd + 1 || (word(index - 1) === ',' && tokens[index - 1]?.depth === 0)),
  );
  if (!targets.every(isName)) return undefined;
  return {
    verb,
    table: sqlOf(tokens.slice(start, nameEnd)),
    alias: alias.text.trim(),
    from: `${sqlOf(tokens.slice(start, aliasEnd))} ${sqlOf(tokens.slice(where, end))}`,
    columns: targets.map(nameOf),
    returns: end < tokens.length,
  };
}

import { expect, test } from 'vitest';
import { sqlOf, tokensOf, writeIn } from '../../../dist/toolkits/mcp/contracts/databases/sql-statement.js';

test.each([
  'SELECT 1; SELECT 2',
  String.raw`SELECT E'\''; DROP TABLE t; --'`,
  "SELECT $$'$$; DROP TABLE t; --'",
  "SELECT /* /* */ ' */ 1; DROP TABLE t; --'",
  "SELECT `'`; DROP TABLE t; --'",
  'SELECT 1 --\r; DROP TABLE t',
  "SELECT 'open",
  'SELECT 1) FROM (t',
  'SELECT 1into t',
  '',
])('%j is not taken for one statement', (sql) => expect(tokensOf(sql)).toBeUndefined());

test('a statement is sent on as it was written, less its comments and its last semicolon', () => {
  const sql = `SELECT 'a;--''b\\n', "x;""y", 1.5e3, a->>'b' /* why */FROM t -- end\r\n;`;
  expect(sqlOf(tokensOf(sql))).toBe(`SELECT 'a;--''b\\n', "x;""y", 1.5e3, a->>'b'  FROM t`);
});

test('the parts of a write are found at the outer level only', () => {
  const sql = 'UPDATE s."T" x SET A = (SELECT 1 FROM u WHERE v), "B" = ARRAY[1, c] WHERE x.id IN (1, 2) RETURNING a, d';
  expect(writeIn(tokensOf(sql))).toEqual({
    ...{ verb: 'update', table: 's."T"', alias: 'x', from: 's."T" x WHERE x.id IN (1, 2)' },
    ...{ columns: ['a', 'B'], returns: true },
  });
});

test.each([
  'UPDATE t SET a = u.a FROM u',
  'UPDATE t SET (id, a) = (1, 2)',
  'DELETE FROM t USING u',
  'DELETE FROM ONLY t',
  'INSERT INTO t SELECT * FROM u',
  'INSERT INTO t VALUES (1) UNION SELECT a FROM u',
])('%s is no simple write', (sql) => expect(writeIn(tokensOf(sql))).toBeUndefined());

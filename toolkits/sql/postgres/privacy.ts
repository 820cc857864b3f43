// The barrier table holds whole rows, with their hidden columns and past any row security. Other roles must not read it.
import { type Dialect, query, type Sql, texts } from '../database.js';
import { BARRIER_TABLE } from '../options.js';

const COMMENT = 'Holds deleted and changed rows. Grant it only to a role that runs takeback.';

// It gives no row unless this role can act as the owner. A role that may not insert runs no takeback, so it only reads.
// Default privileges are taken away once, which the comment records, so that a later GRANT to a second worker stays.
const EXPOSURE = `SELECT CAST(first_look AS text), (
    SELECT string_agg(CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, ', ')
    FROM (SELECT grantee, bool_or(privilege_type = 'INSERT') AS inserts FROM aclexplode(relacl) GROUP BY grantee) grants
    WHERE grantee <> relowner AND (grantee = 0 OR NOT inserts OR first_look AND grantee IN (
      SELECT (aclexplode(defaclacl)).grantee FROM pg_default_acl
      WHERE defaclobjtype = 'r' AND defaclrole = relowner AND defaclnamespace IN (0, relnamespace))))
  FROM pg_class, LATERAL (SELECT obj_description(oid, 'pg_class') IS DISTINCT FROM $1 AS first_look) look
  WHERE oid = '${BARRIER_TABLE}'::regclass AND pg_has_role(relowner, 'USAGE')`;

/** The statements that would close the table to others. The names in them come from the catalog, quoted. */
function* repairs(): Sql<string[]> {
  const [[firstLook, roles] = []] = yield* texts<[string, string | null]>(EXPOSURE, [COMMENT]);
  return [
    ...(roles ? [`REVOKE ALL ON ${BARRIER_TABLE} FROM ${roles} CASCADE`] : []),
    ...(firstLook === 'true' ? [`COMMENT ON TABLE ${BARRIER_TABLE} IS '${COMMENT}'`] : []),
  ];
}

export function* protectBarrier(dialect: Dialect): Sql<void> {
  if ((yield* repairs()).length === 0) return;
  // PostgreSQL fails the second of two transactions that change one table's privileges.
  yield* dialect.hold(BARRIER_TABLE);
  for (const statement of yield* repairs()) yield* query(statement);
}

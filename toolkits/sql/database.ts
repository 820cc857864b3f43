// What the toolkit needs of a database. Work is a generator of statements, so PostgreSQL can await each one while
// SQLite runs a whole transaction in one tick, where nothing else on the connection can slip into it.
import type { Json } from '../../contract/common/json.js';
import type { Deadline } from '../shared/deadline.js';

/** A value, exactly. PostgreSQL's are all text; SQLite's keep their storage class. */
export type Cell = string | null | { integer: string } | { real: string } | { hex: string };
export type Row = Record<string, Cell>;
export type Write = 'insert' | 'update' | 'delete';
export const WRITES: Write[] = ['insert', 'update', 'delete'];

export interface Statement {
  text: string;
  values: Cell[];
  /** If the database refuses it, the work goes on with an answer that is `refused`. */
  optional?: boolean;
}

export interface Answer {
  rows: Cell[][];
  count: number;
  refused?: boolean;
}

export type Sql<T> = Generator<Statement, T, Answer>;

export interface Column {
  name: string;
  type: string;
  /** The type under any domain, and `array` for an array. */
  base: string;
  generated: boolean;
  /** A new row is not NULL here: the column has a default, or is NOT NULL. */
  filled: boolean;
}

/** A foreign key, seen from the table that it refers to. */
export interface Link {
  child: string;
  /** Each column of the child, and the one that it refers to. */
  pairs: [from: string, to: string][];
  onDelete: Action;
  onUpdate: Action;
  /** The columns that a delete resets, if not all of them. */
  resetOnDelete?: string[];
}

/** A foreign key, seen from the table that has it. */
export interface Reference {
  parent: string;
  pairs: Link['pairs'];
}

/** `reset` is SET NULL or SET DEFAULT. */
export type Action = 'cascade' | 'reset' | 'none';

/** Why a write, or the opposite write that undoes it, cannot be captured. */
export interface Obstacle {
  on: Write[];
  why: string;
  /** It holds even when a cascade finds no row in the table. */
  always?: boolean;
  /** The trigger that causes it. */
  trigger?: string;
  /** What an operator can do about it. */
  fix?: string;
}

export interface Trigger {
  name: string;
  /** The tokens of the statements that it runs. */
  body: string[];
}

/** The statements that turn a table's triggers off and on again, unseen by any other transaction. */
export interface Pause {
  /** These must run before the transaction locks any row. */
  lock: string[];
  off: string[];
  on: string[];
  /** Foreign keys may go unchecked in between. */
  skipsForeignKeys?: boolean;
}

/** The rows that this connection has written to one table. Only the difference of two readings means anything. */
export interface WriteCount {
  table: string;
  /** The partitioned table that it is a part of, or else itself. */
  root: string;
  /** Inserted or updated. */
  written: number;
  deleted: number;
}

export interface Table {
  name: string;
  /** The quoted name. */
  sql: string;
  columns: Column[];
  /** The primary key or, if there is none, unique columns that are all NOT NULL. */
  key: string[];
  /** The columns of each unique index that covers all rows. */
  uniques: string[][];
  links: Link[];
  parents: Reference[];
  triggers: Trigger[];
  /** It is a view, or another kind of table whose writes can never be captured. */
  view: boolean;
  /** It has a trigger that the config declares harmless. */
  stamped?: boolean;
  /** Such a trigger runs an UPDATE of its own row. */
  selfUpdating?: boolean;
  obstacles: Obstacle[];
  /** Why a cascade could reach rows here that cannot be read. */
  opaque?: string;
  /** Row security or a NOT VALID constraint may refuse a row's old values, so only a trial shows if an undo works. */
  needsTrial?: boolean;
  /** The database reports no count for a write to it. */
  uncounted?: boolean;
  /** Follows INSERT and UPDATE, so that a violated constraint is an error whatever the table declares. */
  strictly: string;
}

export interface Dialect {
  exists(name: string): Sql<boolean>;
  table(name: string): Sql<Table | undefined>;
  /** Whether a name in the config means this table. */
  isNamed(table: Table, name: string): boolean;
  encode(value: Json, column: Column): Cell;
  show(cell: Cell, column: Column): Json;
  /** Whether writing the cell back is sure to give the same bytes. */
  exact(cell: Cell): boolean;
  /** Inserts rows that may refer to each other in any order, with their own ids. */
  reinsert(groups: Map<Table, Row[]>): Sql<void>;
  /** Puts off the checks of all foreign keys until the commit. Returns false if the database cannot. */
  deferForeignKeys(): Sql<boolean>;
  /** Keeps every other transaction that asks for `name` waiting until this one ends. */
  hold(name: string): Sql<void>;
  /** Takes away other roles' access to the barrier table. */
  protectBarrier(): Sql<void>;
  /** The time zone in which cells are written, after changing to `zone` if there is one. */
  zone(zone?: string): Sql<string>;
  /** Undefined if this role cannot turn the table's triggers off. */
  pauseTriggers(table: Table): Sql<Pause | undefined>;
  /** Empty if the database keeps no counts. */
  writeCounts(): Sql<WriteCount[]>;
  lockRows: string;
  skipLocked: string;
  timeType: string;
}

/** `settle`, which lookups use, only reads, but can wait for a write that is under way. `trial` writes, and is always rolled back. */
export type Mode = 'read' | 'settle' | 'write' | 'trial';

export const endOf = (mode: Mode): string => (mode === 'trial' ? 'ROLLBACK' : 'COMMIT');

export interface Database {
  dialect: Dialect;
  /** Throws `Refused` or `Unavailable` only if nothing was committed, and starts no commit after `notAfter`. */
  transact<T>(mode: Mode, deadline: Deadline, work: Sql<T>): Promise<T>;
}

/** Work that sends no statement. */
export function* nothing<T>(value: T): Sql<T> {
  yield* [];
  return value;
}

export function* query(text: string, values: Cell[] = []): Sql<Answer> {
  return yield { text, values };
}

/** Undefined if the database refuses the statement. Roll back to a savepoint before the next one. */
export function* attempt(text: string, values: Cell[] = []): Sql<Answer | undefined> {
  const answer = yield { text, values, optional: true };
  return answer.refused ? undefined : answer;
}

/** For a query whose every column is text. */
export function* texts<Line extends (string | null)[]>(text: string, values: Cell[] = []): Sql<Line[]> {
  return (yield { text, values }).rows as Line[];
}

/** Only for a name that came from the database's catalog. */
export function quote(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** Join tables, as Rails and Prisma make them, have a unique index in place of a primary key. */
export function keyAmong(primary: string[], uniques: string[][], notNull: string[]): string[] {
  return primary.length > 0 ? primary : (uniques.find((names) => names.every((name) => notNull.includes(name))) ?? []);
}

/** The undo of an insert is a delete and the reverse, so a trigger on either one affects both. */
export function withOpposites(writes: Write[]): Write[] {
  return writes.flatMap((write): Write[] => (write === 'update' ? [write] : ['insert', 'delete']));
}

// The one-sentence summaries of a call and of its undo.
import type { Json } from '../../contract/common/json.js';
import { clip, fewOf, oneLine, plural } from '../../contract/common/text.js';
import { testsIn } from './conditions.js';
import type { Args } from './input.js';
import type { Operation } from './options.js';
import type { State } from './state.js';

const MAX_LENGTH = 200;

const COMPARISONS: Record<string, string> = {
  eq: 'is',
  ne: 'is not',
  lt: 'is below',
  lte: 'is at most',
  gt: 'is above',
  gte: 'is at least',
  in: 'is',
  like: 'is like',
};

const words = (name: string): string => clip(oneLine(name).replace(/[_{}`]+/g, ' '), 40).trim();

function displayValue(value: Json): string {
  if (value === null) return 'empty';
  if (typeof value === 'object' || /[{}`]/.test(String(value))) return 'the given value';
  return typeof value === 'string' ? `"${clip(oneLine(value), 40)}"` : String(value);
}

function whereOf({ where = {} }: Args): string {
  const tests = Object.entries(where).flatMap(([name, test]) =>
    testsIn(test).map(([operator, operand]) => {
      const said = operator === 'in' ? fewOf((operand as Json[]).map(displayValue), 'or') : displayValue(operand);
      return `${words(name)} ${COMPARISONS[operator]} ${said}`;
    }),
  );
  return tests.length > 0 ? ` where ${fewOf(tests)}` : '';
}

function rowsOf(args: Args, { count = 0 }: State): string {
  return `${plural(count, 'row')} of ${words(args.table)}`;
}

function cascadesOf({ cascades = {}, irreversible }: State): string {
  const total = Object.values(cascades).reduce((sum, count) => sum + count, 0);
  if (total === 0) return '';
  return `${irreversible ? 'at least ' : ''}${plural(total, 'related row')} in ${fewOf(Object.keys(cascades).map(words))}`;
}

/** Details go first when it is too long: how many rows are affected matters more than which. */
function sentence(start: string, detail: string, end = ''): string {
  return clip(start + (start.length + detail.length + end.length > MAX_LENGTH ? '' : detail) + end, MAX_LENGTH);
}

export function describeSelect(args: Args): string {
  return sentence(`Read rows of ${words(args.table)}`, whereOf(args));
}

export function describeWrite(operation: Operation, args: Args, before: State): string {
  const pairs = (joint: string): string =>
    fewOf(
      Object.entries(args.set ?? args.values ?? {}).map(
        ([name, value]) => `${words(name)}${joint}${displayValue(value)}`,
      ),
    );
  if (operation === 'insert') return sentence(`Add a row to ${words(args.table)}`, pairs(' ') && ` with ${pairs(' ')}`);
  const rows = rowsOf(args, before);
  const also = cascadesOf(before) && `, which also affects ${cascadesOf(before)}`;
  if (operation === 'update') return sentence(`Set ${clip(pairs(' to '), 90)} in ${rows}`, whereOf(args), also);
  if (operation === 'delete') return sentence(`Delete ${rows}`, whereOf(args), also);
  return sentence(`Mark as deleted ${rows}`, whereOf(args), also);
}

export function describeUndo(operation: Operation, args: Args, before: State, after?: State): string {
  if (operation === 'insert') return `Remove the row that was added to ${words(args.table)}`;
  if (after?.digest === before.digest) return `Leave ${words(args.table)} as it is, since the call changed nothing`;
  if (operation === 'update' && after?.count === 0) return `Take back what triggers changed in ${rowsOf(args, before)}`;
  const rows = rowsOf(args, after?.count ? after : before);
  const also = cascadesOf(before) && `, with ${cascadesOf(before)}`;
  if (operation !== 'update') return sentence(`Bring back ${rows}`, whereOf(args), also);
  const columns = after?.columns ?? Object.keys(args.set ?? {});
  const was = before.count === 1 && columns.length === 1 ? before.rows[0]?.[columns[0] ?? ''] : undefined;
  const to = was === undefined || displayValue(was) === displayValue({}) ? '' : ` to ${displayValue(was)}`;
  return sentence(`Change ${fewOf(columns.map(words))} back${to} in ${rows}`, '', also);
}

// Records as lines of JSON or CSV. No value can break a line, drive a terminal or start a formula.
import { stringify } from 'csv-stringify/sync';
import { TakebackError } from '../../../contract/errors.js';
import { excerpt, oneLine } from '../../../contract/common/text.js';
import type { AuditRecord } from './records.js';

export type AuditFormat = 'jsonl' | 'csv';

const COLUMNS = [
  ...['type', 'at', 'endedAt', 'saga', 'agent', 'user', 'step', 'tool', 'state', 'summary', 'args', 'result'],
  ...['requestIds', 'action', 'by', 'proof', 'reason', 'reverse', 'command', 'remains', 'more'],
];

/** JSON.stringify leaves C1 controls and direction marks as they are; spelled out, they parse to the same value. */
export const jsonLine = (value: unknown): string => oneLine(JSON.stringify(value));

function cell(value: unknown): string {
  const text = typeof value === 'string' ? oneLine(value) : value === undefined ? '' : jsonLine(value);
  // A spreadsheet may trim a cell, or in some locales split it at each semicolon, before it looks for a formula.
  return text.replace(/^\s+(?=[=+@-])/, "'$&").replace(/;(?=[\s"\\]{0,1000}[=+@-])/g, '\\u003b');
}

function row(record: AuditRecord): string[] {
  let flat: Record<string, unknown> = { ...record };
  if (record.type === 'saga' || record.type === 'branch')
    flat = { ...flat, state: record.status, summary: record.goal, status: undefined, goal: undefined };
  if (record.type === 'call' || record.type === 'undo') flat.requestIds = record.requestIds.join(' ');
  if (record.type === 'call') {
    const { how, command, ...rest } = record.reverse ?? {};
    const remains = record.remains.map(({ certain, reason }) => `${certain ? 'yes' : 'perhaps'}: ${reason}`).join('. ');
    flat = { ...flat, ...rest, reverse: how, command, remains };
    for (const field of ['args', 'result']) flat[field] &&= jsonLine(flat[field]);
  }
  const more = Object.entries(flat).filter(([field, value]) => value !== undefined && !COLUMNS.includes(field));
  flat.more = more.length > 0 ? Object.fromEntries(more) : undefined;
  return COLUMNS.map((column) => cell(flat[column]));
}

const csvLine = (cells: string[], bom = false): string =>
  stringify([cells], { bom, eof: false, escape_formulas: true, quoted_match: /[;\s]/ });

/** The lines of an export, without their line breaks. */
export async function* auditLines(
  records: AsyncIterable<AuditRecord>,
  format: AuditFormat = 'jsonl',
): AsyncGenerator<string> {
  if (format !== 'jsonl' && format !== 'csv')
    throw new TakebackError('usage', `format: expected "jsonl" or "csv", got ${excerpt(format, 60)}.`);
  // Without the byte-order mark, Excel does not read the file as UTF-8.
  let header = format === 'csv' ? csvLine(COLUMNS, true) : undefined;
  for await (const record of records) {
    if (header) yield header;
    header = undefined;
    yield format === 'csv' ? csvLine(row(record)) : jsonLine(record);
  }
}

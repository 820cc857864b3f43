import { oneLine, plural } from '../../../contract/common/text.js';
import {
  type ComparedPart,
  type Comparison,
  type Diff,
  type DiffLine,
  lacksLeft,
  NO_OTHER_CHANGE,
} from '../../../contract/ledger/comparison.js';
import { bold, dim, fields, green, indent, moment, red, yellow } from './style.js';

const FIRST_LINES = 40;
const FIRST_PARTS = 10;
const COLOURS = { '+': green, '-': red, ' ': dim };

function lineOf({ sign, text, number }: DiffLine): string {
  return `${dim(String(number).padStart(5))} ${COLOURS[sign](`${sign} ${oneLine(text.replaceAll('\t', '    '))}`)}`;
}

function diffLines(title: string, { hunks, more, note }: Diff, whole: boolean): string[] {
  const lines = hunks.flatMap((hunk, index) => [...(index > 0 ? [dim('    …')] : []), ...hunk.map(lineOf)]);
  const shown = whole ? lines : lines.slice(0, FIRST_LINES);
  const notes = [
    shown.length < lines.length && `${plural(lines.length - shown.length, 'more line')}: \`show --whole\` prints them.`,
    more && `Too long to show: ${plural(more, 'more changed line')}.`,
    note && oneLine(note),
  ];
  return [title, ...shown, ...indent(notes.flatMap((text) => (text ? [dim(text)] : [])))];
}

function partLines(part: ComparedPart, now: string, whole: boolean): string[] {
  const { name, versions, since, byAgent, undo } = part;
  return [
    bold(oneLine(name)),
    ...fields({
      before: oneLine(versions.before),
      'the agent left': oneLine(versions.left),
      [now]: oneLine(versions.now),
    }),
    ...indent([
      ...diffLines(`What has changed since the call (- the agent left, + ${now}):`, since, whole),
      ...(lacksLeft(part)
        ? diffLines(`What an undo would write (- ${now}, + before):`, undo, whole)
        : diffLines('What the agent changed (- before, + the agent left):', byAgent, whole)),
    ]),
  ];
}

export function renderComparison({ step, readAt, notRead, parts, more, notes }: Comparison, whole = false): string[] {
  const when = readAt ? dim(` (${notRead ? 'last found' : 'read'} ${moment(readAt)})`) : '';
  const shown = whole ? parts : parts.slice(0, FIRST_PARTS);
  const hidden = more + parts.length - shown.length;
  const isSame = !notRead && parts.length + notes.length === 0;
  return [
    bold(`Before, after and now, for ${oneLine(step)}`) + when,
    ...indent([
      ...[...(notRead ? [notRead] : []), ...notes].map((text) => yellow(oneLine(text))),
      ...(isSame ? [NO_OTHER_CHANGE] : []),
      ...shown.flatMap((part) => partLines(part, notRead ? 'last found' : 'now', whole)),
      ...(hidden > 0 ? [yellow(`Not shown: ${plural(hidden, 'more change')}.`)] : []),
    ]),
  ];
}

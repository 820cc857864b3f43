// The signals of a saga. An open gate or a stuck step registers its own, so that an operator can pick one in the Temporal UI.
import { isObject } from '../../../contract/common/json.js';
import { FORMAT, type Ledger } from '../../../contract/ledger/ledger.js';
import { UNKEYED, WHY_UNKEYED } from '../../../contract/protocol/sender.js';
import { clip, excerpt, oneLine } from '../../../contract/common/text.js';

export interface OfferedSignal {
  name: string;
  description: string;
}

const SENDER = '"by": "NAME", "reason": "TEXT"';
const FOR_SCRIPTS = `For scripts. Does nothing without the data {"gate": "CODE", ${SENDER}}`;

export const FIXED_SIGNALS: OfferedSignal[] = [
  { name: 'cancel', description: `Stops the saga and unwinds it. Data: {${SENDER}}` },
  { name: 'pause', description: `Starts no more calls. Data: {${SENDER}}` },
  { name: 'resume', description: 'Ends a pause. Data: {"by": "NAME"}' },
  { name: 'undo', description: `Undoes all that can be undone. Data: {${SENDER}}` },
  { name: 'retry', description: `For a stuck saga. Data: {${SENDER}}` },
  { name: 'resolve', description: `For a stuck saga. Data: {"as": "undone", ${SENDER}}` },
  { name: 'approve', description: FOR_SCRIPTS },
  { name: 'reject', description: FOR_SCRIPTS },
];

/** The signals of further gates work all the same. They are only not listed. */
const GATES_OFFERED = 50;

/** In the order of the UI's list: what the saga waits for comes first. */
export function offeredSignals({ gates, stuck, setup }: Ledger): OfferedSignal[] {
  // A signed decision has its credential's name.
  const sender = setup?.signed ? '"reason": "TEXT"' : SENDER;
  const answers = gates
    .filter(({ kind }) => kind !== 'confirm')
    .slice(0, GATES_OFFERED)
    .flatMap(({ code, kind, tool, summary, needs, onRejection }) => {
      const subject = `${kind === 'undo' ? 'the undo of ' : ''}${tool} (${code})`;
      const people = needs > 1 ? `Takes ${needs} people. ` : '';
      const data = `${needs > 1 && !setup?.signed ? 'Data' : 'Optional data'}: {${sender}}`;
      const edit = kind === 'call' ? '. To edit the call, add "args": {…}' : '';
      return [
        { name: `approve ${subject}`, description: `${people}${clip(oneLine(summary), 150)}. ${data}${edit}` },
        { name: `reject ${subject}`, description: `${clip(oneLine(onRejection), 150)} Optional data: {${sender}}` },
      ];
    });
  const repairs = (stuck?.step === undefined ? [] : stuck.repairs)
    .filter(({ action }) => action !== 'undo')
    .map(({ action, as, meaning, takesResult }) => ({
      name: `${action} step ${stuck?.step}${as ? ` as ${as}` : ''}`,
      description: `${oneLine(meaning)}. Data: {${sender}${takesResult ? ', "result": …' : ''}}`,
    }));
  return [...answers, ...repairs, ...FIXED_SIGNALS];
}

/** The fields of a command that a signal's name gives. */
function namedBy(name: string): Record<string, string | undefined> | undefined {
  if (FIXED_SIGNALS.some((signal) => signal.name === name)) return { action: name };
  const patterns = [
    /^(?<action>approve|reject) .* \((?<gate>[A-Z0-9]{6})\)$/,
    /^(?<action>retry) step (?<step>.+)$/,
    /^(?<action>resolve) step (?<step>.+) as (?<as>[a-z-]+)$/,
  ];
  return patterns.map((pattern) => pattern.exec(name)?.groups).find(Boolean);
}

const PLACEHOLDERS = { by: 'NAME', reason: 'TEXT', gate: 'CODE' };

/** A signal as a command for the machine to read, or why it is none. `format` is the ledger's. */
export function commandOf(name: string, data: unknown, format: Ledger['format'] = FORMAT): object | string {
  if (data === UNKEYED) return WHY_UNKEYED;
  const named = namedBy(name);
  if (!named)
    return `there is no such signal; the fixed ones are ${FIXED_SIGNALS.map((signal) => signal.name).join(', ')}`;
  // Plain text as the data is the reason. Histories of format 1 replay it as the sender's name.
  const isText = typeof data === 'string' && (format > 1 || named.action !== name);
  const fields: unknown = isText ? { [format > 1 ? 'reason' : 'by']: data } : (data ?? {});
  if (!isObject(fields)) return `expected an object as its data, got ${excerpt(data, 60)}`;
  const clash = Object.keys(named).find((field) => field in fields && fields[field] !== named[field]);
  if (clash) return `its name and its data disagree on "${clash}"`;
  const command = { ...fields, ...named };
  return (format > 1 ? whyUnfinished(command) : whyTooNew(command)) ?? command;
}

function whyUnfinished(command: Record<string, unknown>): string | undefined {
  const { action, gate } = command;
  if ((action === 'approve' || action === 'reject') && gate === undefined)
    return `${action} needs "gate"; pick the signal that ends in the gate's code, or send {"gate": "CODE"}`;
  const [field, word] = Object.entries(PLACEHOLDERS).find(([each, text]) => command[each] === text) ?? [];
  return field && `"${field}" still has the placeholder ${word}; put your own value there`;
}

/** Format 1 ignored a signal with these fields, and its histories must replay that way. */
function whyTooNew(command: Record<string, unknown>): string | undefined {
  const field = ['args', 'corrects'].find((each) => (command[each] ?? undefined) !== undefined);
  return field && `this saga is too old to take "${field}" in a signal; use the console or the CLI`;
}

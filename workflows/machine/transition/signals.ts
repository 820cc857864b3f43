// The signals of a saga. An open gate or a stuck step registers its own, so that an operator can pick one in the Temporal UI.
import { isObject } from '../../../contract/common/json.js';
import type { Ledger } from '../../../contract/ledger/ledger.js';
import { clip, excerpt, oneLine } from '../../../contract/common/text.js';

export interface OfferedSignal {
  name: string;
  description: string;
}

export const FIXED_SIGNALS: OfferedSignal[] = [
  { name: 'approve', description: 'Data: {"gate": "CODE", "by": "NAME"}' },
  { name: 'reject', description: 'Data: {"gate": "CODE", "by": "NAME", "reason": "TEXT"}' },
  { name: 'cancel', description: 'Stops the saga and unwinds it. Data: {"by": "NAME", "reason": "TEXT"}' },
  { name: 'pause', description: 'Starts no more calls. Data: {"by": "NAME", "reason": "TEXT"}' },
  { name: 'resume', description: 'Ends a pause. Data: {"by": "NAME"}' },
  { name: 'retry', description: 'For a stuck saga. Data: {"by": "NAME", "reason": "TEXT"}' },
  { name: 'resolve', description: 'For a stuck saga. Data: {"as": "undone", "by": "NAME", "reason": "TEXT"}' },
  { name: 'undo', description: 'Undoes all that can be undone. Data: {"by": "NAME", "reason": "TEXT"}' },
];

/** The signals of further gates work all the same. They are only not listed. */
const GATES_OFFERED = 50;

export function offeredSignals({ gates, stuck }: Ledger): OfferedSignal[] {
  const answers = gates
    .filter(({ kind }) => kind !== 'confirm')
    .slice(0, GATES_OFFERED)
    .flatMap(({ code, kind, tool, summary, needs, onRejection }) => {
      const subject = `${kind === 'undo' ? 'the undo of ' : ''}${tool} (${code})`;
      const data = needs > 1 ? `Takes ${needs} people. Data: {"by": "NAME"}. ` : '';
      return [
        { name: `approve ${subject}`, description: `${data}${clip(oneLine(summary), 150)}` },
        { name: `reject ${subject}`, description: clip(oneLine(onRejection), 150) },
      ];
    });
  const repairs = (stuck?.step === undefined ? [] : stuck.repairs)
    .filter(({ action }) => action !== 'undo')
    .map(({ action, as, meaning, takesResult }) => ({
      name: `${action} step ${stuck?.step}${as ? ` as ${as}` : ''}`,
      description: `${oneLine(meaning)}. Data: {"by": "NAME", "reason": "TEXT"${takesResult ? ', "result": …' : ''}}`,
    }));
  return [...answers, ...repairs];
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

/** A signal as a command for the machine to read, or why it is none. */
export function commandOf(name: string, data: unknown): object | string {
  const named = namedBy(name);
  if (!named)
    return `there is no such signal; the fixed ones are ${FIXED_SIGNALS.map((signal) => signal.name).join(', ')}`;
  // When the name gives the gate or the step, plain text as the data is the sender's name.
  const fields = typeof data === 'string' && named.action !== name ? { by: data } : (data ?? {});
  if (!isObject(fields)) return `expected an object as its data, got ${excerpt(data, 60)}`;
  const clash = Object.keys(named).find((field) => field in fields && fields[field] !== named[field]);
  return clash ? `its name and its data disagree on "${clash}"` : { ...fields, ...named };
}

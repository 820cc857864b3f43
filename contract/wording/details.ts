// A saga's details in the Temporal UI. The UI renders Markdown, so all that an agent or a provider wrote goes in code.
import { isStored } from '../blobs.js';
import { isObject, jsonBytes } from '../common/json.js';
import { clip, codeBlock, codeSpan, oneLine, plural } from '../common/text.js';
import { type Gate, type Ledger, type Stuck, waitsForPerson } from '../ledger/ledger.js';
import { formatBytes } from '../limits.js';
import { scrubberOf } from '../secrets/redact.js';
import { originFacts } from './origin.js';
import { undoSummary } from './phrases.js';
import { withGateContext } from '../ledger/gate-context.js';
import { earlierLines } from './earlier.js';
import { deferredSteps } from '../ledger/awaited.js';

const GATE_DETAILS_BYTES = 128 * 1024;
const VALUE_LENGTH = 8000;
const FIELDS_SHOWN = 100;
const STEPS_SHOWN = 20;
const IGNORED_SHOWN = 3;

const SIGNED_ONLY =
  'A decision counts only if it is signed. Send signals from the Temporal UI at the address that `takeback dev` or `takeback console` prints.';

/** Unlike a code block, it wraps. Nothing in `text` can close it. It must not start a line, where it could open a block. */
function wrapping(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  const fence = '`'.repeat(longest + 1);
  return `${fence} ${oneLine(text)} ${fence}`;
}

const item = (label: string, text: string | undefined, length = 2000): string[] =>
  text ? [`- ${label}: ${wrapping(clip(text, length))}`] : [];

export function sagaDetails(ledger: Ledger): string {
  const { status, goal, reason, gates, stuck, setup } = withGateContext(ledger);
  const scrubber = scrubberOf(ledger);
  const scrub = (text: string): string => scrubber.text(text);
  const undosOf = (ids: string[]): string[] => {
    const steps = ids.slice(0, STEPS_SHOWN).map((id) => ({ id, step: ledger.steps.find((each) => each.id === id) }));
    return [
      ...steps.flatMap(({ id, step }) => item(codeSpan(id), step?.call ? scrub(undoSummary(step)) : 'undo', 300)),
      ...(ids.length > STEPS_SHOWN ? [`- and ${ids.length - STEPS_SHOWN} more`] : []),
    ];
  };
  const placeOf = (step: string | undefined): string[] =>
    Object.entries(originFacts(ledger, step)).flatMap(([label, text]) => item(label, text && scrub(text), 600));
  const shown: string[] = [];
  let bytes = 0;
  for (const gate of gates) {
    const text = gateDetails(gate, placeOf(gate.step), undosOf(gate.rejectionUndoes), Boolean(setup?.signed), scrub);
    if ((bytes += jsonBytes(text)) > GATE_DETAILS_BYTES) break;
    shown.push(text);
  }
  const more = gates.length - shown.length;
  return paragraphs(
    `**${status}**${reason ? `: ${codeSpan(scrub(reason), 600)}` : ''}`,
    goal && `Goal: ${codeSpan(scrub(goal), 600)}`,
    setup?.signed && waitsForPerson(status) && SIGNED_ONLY,
    ignoredDetails(ledger, scrub),
    ...shown,
    more > 0 && `Not shown here: ${plural(more, 'more gate')}. \`takeback show\` has all of them.`,
    stuck && stuckDetails(stuck, placeOf(stuck.step), undosOf(stuck.owed)),
    deferredDetails(ledger, scrub),
  );
}

const paragraphs = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join('\n\n');
const list = (title: string, items: string[]): string | false => items.length > 0 && `${title}\n\n${items.join('\n')}`;

/** The UI says "sent" for every signal, so this is where its sender learns that it did not count. */
function ignoredDetails({ ignored, decisions }: Ledger, scrub: (text: string) => string): string | false {
  const recent = ignored.filter(({ at }) => at >= (decisions.at(-1)?.at ?? '')).slice(-IGNORED_SHOWN);
  const items = recent.flatMap(({ at, signal, why }) => item(`${codeSpan(scrub(signal))} at ${at}`, scrub(why)));
  return list('### Signals that did nothing', items);
}

function deferredDetails(ledger: Ledger, scrub: (text: string) => string): string | false {
  const all = deferredSteps(ledger);
  const items = all.slice(0, STEPS_SHOWN).flatMap(({ step, of: on, until }) => {
    const what = on === 'undo' ? undoSummary(step) : (step.call?.summary ?? step.tool);
    return item(`Until ${until}, the ${on} of ${codeSpan(step.id)} (${codeSpan(step.tool)})`, scrub(what), 300);
  });
  const more = all.length > STEPS_SHOWN ? [`- and ${all.length - STEPS_SHOWN} more`] : [];
  return list("### Waiting for the provider's answer", [...items, ...more]);
}

function valueDetails(title: string, given: unknown): string {
  const value = isStored(given) ? given.preview : given;
  const isLong = (typeof value === 'string' ? value : JSON.stringify(value)).length > VALUE_LENGTH;
  const size = isStored(given) && given.$value !== null ? given.bytes : isLong && jsonBytes(value);
  return paragraphs(
    `${title}:`,
    typeof value === 'string' ? codeBlock(clip(value, VALUE_LENGTH)) : fields(value, isLong),
    size !== false &&
      `**This is only a part of ${formatBytes(size)}.** The console and \`takeback show --whole\` have all of it.`,
  );
}

function fields(value: unknown, isLong: boolean): string {
  const entries = isObject(value) ? Object.entries(value) : [];
  if (entries.length === 0) return item('Value', JSON.stringify(value), VALUE_LENGTH).join('');
  const shown = isLong ? entries.slice(0, FIELDS_SHOWN) : entries;
  // A long field must not push the others out.
  const length = isLong ? Math.floor(VALUE_LENGTH / shown.length) : VALUE_LENGTH;
  return shown.flatMap(([name, each]) => item(codeSpan(name), JSON.stringify(each), length)).join('\n');
}

function gateDetails(
  gate: Gate,
  place: string[],
  undos: string[],
  signed: boolean,
  scrub: (text: string) => string,
): string {
  const sender = signed ? '"reason": "TEXT"' : '"by": "NAME", "reason": "TEXT"';
  const edit =
    gate.kind === 'call'
      ? ` To edit the call as you approve it, give all its arguments: \`{${sender}, "args": {…}}\`.`
      : '';
  return paragraphs(
    `### Gate ${gate.code}`,
    [
      ...item('Does', gate.summary),
      ...place,
      ...item('Held because', scrub(gate.why)),
      ...earlierLines(gate).flatMap((line) => item('**Earlier call**', scrub(line), 300)),
      `- Tool: ${codeSpan(gate.tool)}, tier ${gate.tier}`,
      `- Approvals: ${gate.approvals.length} of ${gate.needs}`,
      ...item('Roles that may approve', gate.roles?.join(', ')),
      ...item('Approved by', gate.approvals.join(', ')),
      ...item('Resources', gate.resources.join(', ')),
      ...item('Guards passed', gate.guards.join(', ')),
      `- Deadline: ${gate.deadline}`,
      `- ${codeSpan(gate.onRejection, 1200)}`,
    ].join('\n'),
    valueDetails('Arguments', gate.args),
    gate.preview !== undefined && valueDetails('Preview', gate.preview),
    list('A rejection runs these undos:', undos),
    gate.kind === 'confirm'
      ? "This gate is the end user's, and the host application answers it."
      : `To answer, choose More Actions, Send a Signal, and the signal that ends in ${gate.code}. Its data is \`{${sender}}\`.${edit}`,
  );
}

function stuckDetails({ cause, discrepancy, owner, repairs }: Stuck, place: string[], undos: string[]): string {
  return paragraphs(
    `### Stuck: ${cause}`,
    [...item('Problem', discrepancy, VALUE_LENGTH), ...place, ...item('Owner', owner)].join('\n'),
    list('These undos are still owed, in this order:', undos),
    list(
      'Repairs:',
      repairs.map(
        ({ action, as, force, meaning }) =>
          `- ${codeSpan(`${action}${as ? ` as ${as}` : ''}${force ? ' with "force": true' : ''}: ${meaning}`, 400)}`,
      ),
    ),
  );
}

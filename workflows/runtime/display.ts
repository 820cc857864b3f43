// What Temporal shows of a saga: its memo, search attributes and details.
import { defineSearchAttributeKey } from '@temporalio/common';
import { setCurrentDetails, upsertMemo, upsertSearchAttributes } from '@temporalio/workflow';
import { jsonBytes } from '../../contract/common/json.js';
import { type Gate, type Ledger, type Stuck, waitsForPerson } from '../../contract/ledger/ledger.js';
import { firstThatFit } from '../../contract/protocol/memo.js';
import { MEMO_KEY, SEARCH_ATTRIBUTES } from '../../contract/protocol/names.js';
import { scrubberOf } from '../../contract/secrets/redact.js';
import { clip, codeBlock, codeSpan, plural } from '../../contract/common/text.js';
import type { SagaAction } from '../machine/index.js';

const key = <Name extends keyof typeof SEARCH_ATTRIBUTES>(name: Name): Name => name;
const STATUS = defineSearchAttributeKey(key('TakebackStatus'), 'KEYWORD');
const AGENT = defineSearchAttributeKey(key('TakebackAgent'), 'KEYWORD');
const TOOL = defineSearchAttributeKey(key('TakebackTool'), 'KEYWORD_LIST');

/** Temporal refuses a search attribute past 2 KiB. */
const TOOL_LIST_BYTES = 1800;
const GATE_DETAILS_BYTES = 128 * 1024;

const SIGNED_ONLY =
  'A decision here counts only if an approver has signed it, which a signal from this page cannot do. Use the CLI or `takeback console`.';

export function display({ ledger, memo, attributes }: Extract<SagaAction, { type: 'show' }>): void {
  upsertMemo({ [MEMO_KEY]: memo });
  if (attributes) {
    const { status, agent, tools } = attributes;
    upsertSearchAttributes([
      { key: STATUS, value: status },
      ...(agent ? [{ key: AGENT, value: indexable(agent) }] : []),
      ...(tools ? [{ key: TOOL, value: firstThatFit(tools, TOOL_LIST_BYTES) }] : []),
    ]);
  }
  setCurrentDetails(details({ ...ledger, reason: ledger.reason && scrubberOf(ledger).text(ledger.reason) }));
}

/** PostgreSQL cannot index a NUL or half of a surrogate pair. A query for such a name looks only at what comes before it. */
const indexable = (text: string): string => text.replace(/[\p{Cc}\p{Cs}]/gu, '\ufffd');

// The UI renders this as Markdown, so all that an agent or a provider wrote goes in code.
function details({ status, reason, gates, stuck, setup }: Ledger): string {
  const head = `**${status}**${reason ? `: ${codeSpan(reason, 600)}` : ''}`;
  const signed = setup?.signed && waitsForPerson(status) ? [SIGNED_ONLY] : [];
  const shown: string[] = [];
  let bytes = 0;
  for (const gate of gates) {
    const text = gateDetails(gate, signed.length > 0);
    if ((bytes += jsonBytes(text)) > GATE_DETAILS_BYTES) break;
    shown.push(text);
  }
  const more = gates.length - shown.length;
  return [
    head,
    ...signed,
    ...shown,
    ...(more > 0 ? [`Not shown here: ${plural(more, 'more gate')}. \`takeback show\` has all of them.`] : []),
    ...(stuck ? [stuckDetails(stuck)] : []),
  ].join('\n\n');
}

function json(value: unknown): string {
  const text = typeof value === 'string' ? value : JSON.stringify(value, null, 2);
  const cut = text.length > 8000 ? '\n\nCut short here: `takeback show` has all of it.' : '';
  return `${codeBlock(clip(text, 8000))}${cut}`;
}

function gateDetails(gate: Gate, signed: boolean): string {
  const list = (label: string, items: string[]): string[] =>
    items.length > 0 ? [`- ${label}: ${codeSpan(items.join(', '), 2000)}`] : [];
  return [
    `### Gate ${gate.code}`,
    codeBlock(gate.summary),
    [
      `- Tool: ${codeSpan(gate.tool)}, tier ${gate.tier}`,
      `- Approvals: ${gate.approvals.length} of ${gate.needs}`,
      ...list('Roles that may approve', gate.roles ?? []),
      ...list('Approved by', gate.approvals),
      ...list('Resources', gate.resources),
      ...list('Guards passed', gate.guards),
      `- Deadline: ${gate.deadline}`,
      `- ${codeSpan(gate.onRejection, 1200)}`,
    ].join('\n'),
    `Arguments:\n\n${json(gate.args)}`,
    ...(gate.preview === undefined ? [] : [`Preview:\n\n${json(gate.preview)}`]),
    gate.kind === 'confirm'
      ? "This gate is the end user's, and the host application answers it."
      : signed
        ? 'To answer, use `takeback approve` or `takeback reject`.'
        : `To answer, choose More Actions, Send a Signal, and the signal that ends in ${gate.code}.`,
  ].join('\n\n');
}

function stuckDetails({ cause, discrepancy, owner, owed, repairs }: Stuck): string {
  return [
    `### Stuck: ${cause}`,
    codeBlock(clip(discrepancy, 8000)),
    [
      ...(owner ? [`- Owner: ${codeSpan(owner)}`] : []),
      ...(owed.length > 0 ? [`- Still owed: ${codeSpan(owed.join(', '), 1200)}`] : []),
      ...repairs.map(
        ({ action, as, force, meaning }) =>
          `- ${codeSpan(`${action}${as ? ` as ${as}` : ''}${force ? ' with "force": true' : ''}: ${meaning}`, 400)}`,
      ),
    ].join('\n'),
  ].join('\n\n');
}

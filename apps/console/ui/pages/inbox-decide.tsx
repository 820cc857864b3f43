// Answers gates. Every request names the code of the gate that was on screen.
import { plural } from '../../../../contract/common/text.js';
import type { GateItem } from '../../views.js';
import { redrawPage } from '../api.js';
import { reportBatch } from '../batch-words.js';
import { type Batch, isTaken, type Item, newBatch, type Result, send, targetKey } from '../batch.js';
import { holdsOf } from '../holds.js';
import { Badge } from '../parts/basics.js';
import { decideEach } from '../parts/bulk.js';
import { riskOf } from '../parts/gate.js';
import { sender } from '../parts/who.js';
import { tabMemory } from '../tab-memory.js';

export type GateVerb = 'approve' | 'reject';

export interface Answer {
  verb: GateVerb;
  /** Absent while it is on its way. */
  result?: Result;
  /** False for an approval that still needs another person's. */
  closes: boolean;
  /** The call that was approved is not the one that the gate showed. */
  edited: boolean;
}

const MOST_DRAFTS = 100;

export const gateKey = ({ id, code }: Pick<GateItem, 'id' | 'code'>): string => targetKey({ id, gate: code });
export const itemOf = ({ id, code, summary }: GateItem): Item => ({ target: { id, gate: code }, text: summary });

/** What this page has sent, by `gateKey`. It outlasts a visit to another page. */
const sent = new Map<string, { batch: Batch } & Pick<Answer, 'closes' | 'edited'>>();
const drafts = tabMemory<[gate: string, reason: string][]>('reasons', []);

/** The reason that was typed for a gate. It goes with the answer, whichever control gives that. */
export const draftOf = (key: string): string => new Map(drafts.get()).get(key) ?? '';

export function setDraft(key: string, reason: string): void {
  drafts.set([
    ...drafts
      .get()
      .filter(([each]) => each !== key)
      .slice(-MOST_DRAFTS),
    [key, reason],
  ]);
}

export function answerOf(key: string): Answer | undefined {
  const each = sent.get(key);
  return each && { ...each, verb: each.batch.verb as GateVerb, result: each.batch.results.get(key) };
}

export const isClosed = (answer: Answer | undefined): boolean => answer?.closes === true && isTaken(answer.result);
export const isSending = (answer: Answer | undefined): boolean => answer !== undefined && !answer.result;

export function track(batch: Batch, gates: GateItem[], { edited = false } = {}): void {
  for (const gate of gates) {
    const closes = edited || batch.verb === 'reject' || gate.needs - gate.approvals.length <= 1;
    sent.set(gateKey(gate), { batch, closes, edited });
  }
  batch.listeners.add(redrawPage);
  redrawPage();
}

export function confirmGates(verb: GateVerb, gates: GateItem[]): Promise<void> {
  const kinds = new Map<string, { gate: GateItem; count: number }>();
  const warnings = (gate: GateItem): ReturnType<typeof holdsOf> => (verb === 'approve' ? holdsOf(gate) : []);
  for (const gate of gates) {
    const kind = JSON.stringify([gate.tool, riskOf(gate), warnings(gate).map(({ label }) => label)]);
    kinds.set(kind, { gate, count: (kinds.get(kind)?.count ?? 0) + 1 });
  }
  const intro = (
    <ul class="kinds">
      {[...kinds].map(([kind, { gate, count }]) => (
        <li key={kind} class="chips">
          <strong>{count} ×</strong> <code>{gate.tool}</code> <Badge label={riskOf(gate)} />
          {warnings(gate).map(({ label }) => (
            <Badge key={label[0]} label={label} />
          ))}
        </li>
      ))}
    </ul>
  );
  const title = `${verb === 'approve' ? 'Approve' : 'Reject'} ${plural(gates.length, 'request')}`;
  const items = gates.map((gate) => ({
    ...itemOf(gate),
    detail: warnings(gate)
      .map(({ text }) => text)
      .join(' '),
  }));
  const typed = new Set(gates.map((gate) => draftOf(gateKey(gate)).trim()).filter(Boolean));
  return decideEach({
    verb,
    title,
    intro,
    items,
    reason: [...typed].join('; '),
    onStart: (batch) => track(batch, gates),
  });
}

/** Approves at once, unless the call is catastrophic or would not be made now. A rejection first shows what it undoes. */
export async function answerGate(verb: GateVerb, gate: GateItem): Promise<void> {
  if (verb === 'reject' || gate.tier === 3 || holdsOf(gate).length > 0) return confirmGates(verb, [gate]);
  const who = await sender();
  if (!who) return;
  const batch = newBatch(verb, [itemOf(gate)]);
  track(batch, [gate]);
  reportBatch(batch);
  await send(batch, { ...who, reason: draftOf(gateKey(gate)).trim() || undefined });
}

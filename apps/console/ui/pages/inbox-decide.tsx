// Answers gates. Every request names the code of the gate that was on screen.
import { useRef, useState } from 'preact/hooks';
import { plural } from '../../../../contract/common/text.js';
import type { GateItem, Outcome } from '../../views.js';
import { Badge } from '../parts/basics.js';
import { decideEach, sendEach, targetKey } from '../parts/bulk.js';
import { riskOf } from '../parts/gate.js';
import { sender } from '../parts/who.js';

export type GateVerb = 'approve' | 'reject';

export interface Answer {
  verb: GateVerb;
  /** Absent while it is on its way. */
  outcome?: Outcome;
  /** False for an approval that still needs another person's. */
  closes: boolean;
}

export const gateKey = ({ id, code }: GateItem): string => targetKey({ id, gate: code });

export function confirmGates(
  verb: GateVerb,
  gates: GateItem[],
  options: { reason?: string; onOutcome?: (outcome: Outcome) => void } = {},
): Promise<void> {
  const kinds = new Map<string, { gate: GateItem; count: number }>();
  for (const gate of gates) {
    const kind = JSON.stringify([gate.tool, riskOf(gate)]);
    kinds.set(kind, { gate, count: (kinds.get(kind)?.count ?? 0) + 1 });
  }
  const intro = (
    <ul class="kinds">
      {[...kinds].map(([kind, { gate, count }]) => (
        <li key={kind} class="chips">
          <strong>{count} ×</strong> <code>{gate.tool}</code> <Badge label={riskOf(gate)} />
        </li>
      ))}
    </ul>
  );
  const title = `${verb === 'approve' ? 'Approve' : 'Reject'} ${plural(gates.length, 'request')}`;
  const items = gates.map(({ id, code, summary }) => ({ target: { id, gate: code }, text: summary }));
  return decideEach({ verb, title, intro, items, ...options });
}

interface Answers {
  of: (gate: GateItem) => Answer | undefined;
  /** Decides at once, unless a rejection lacks its reason or the call is catastrophic. */
  one: (verb: GateVerb, gate: GateItem, reason?: string) => Promise<void>;
  many: (verb: GateVerb, gates: GateItem[], reason?: string) => Promise<void>;
}

export function useAnswers(): Answers {
  const answers = useRef(new Map<string, Answer>()).current;
  const [, redraw] = useState(0);
  function note(verb: GateVerb, gate: GateItem, outcome?: Outcome): void {
    answers.set(gateKey(gate), { verb, outcome, closes: verb === 'reject' || gate.needs - gate.approvals.length <= 1 });
    redraw((count) => count + 1);
  }
  function many(verb: GateVerb, gates: GateItem[], reason?: string): Promise<void> {
    const byKey = new Map(gates.map((gate) => [gateKey(gate), gate]));
    return confirmGates(verb, gates, {
      reason,
      onOutcome: (outcome) => note(verb, byKey.get(targetKey(outcome))!, outcome),
    });
  }
  return {
    of: (gate) => answers.get(gateKey(gate)),
    many,
    async one(verb, gate, reason) {
      if (verb === 'reject' ? !reason : gate.tier === 3) return many(verb, [gate], reason);
      const who = await sender();
      if (!who) return;
      note(verb, gate);
      await sendEach(verb, [{ id: gate.id, gate: gate.code }], { ...who, reason }, (outcome) =>
        note(verb, gate, outcome),
      );
    },
  };
}

export function isClosed(answer: Answer | undefined): boolean {
  return answer?.outcome?.ok === true && answer.closes;
}

export function isSending(answer: Answer | undefined): boolean {
  return answer !== undefined && !answer.outcome;
}

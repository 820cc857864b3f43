// After an operator's edit, the end user must confirm the call again. By then, the tool call that asked them has returned.
import type { Gate, Ledger } from '../../contract/ledger/ledger.js';
import { replyFor } from '../../workflows/machine/index.js';
import { send } from '../command.js';
import { hasCode, type Link } from '../link.js';
import { ledgerNow } from '../read.js';
import { watch } from '../watch.js';
import { callResult, planResult } from './results.js';
import type { UpdateSource } from './updates.js';

/** Puts each such question to `confirm`, and yields an update for one that stays open. `step` is a live call's id. */
export function questionsAfterEdits(
  link: Link,
  { saga, step }: { saga: string; step?: string },
  confirm: (gate: Gate) => unknown,
): UpdateSource {
  const asked = new Set<string>();
  const questionIn = ({ gates, steps }: Ledger): Gate | undefined =>
    gates.find(
      (gate) =>
        gate.kind === 'confirm' && gate.step === (step ?? gate.step) && steps.find(({ id }) => id === gate.step)?.edits,
    );
  return async function* (signal) {
    for await (const ledger of watch(link, saga, { until: 'end', signal })) {
      if (step !== undefined && !ledger.steps.some(({ id, live }) => id === step && !live?.settledAt)) return;
      const gate = questionIn(ledger);
      if (!gate || asked.has(gate.code)) continue;
      asked.add(gate.code);
      const answer = await confirm(gate);
      // The text "no" is truthy.
      if (typeof answer === 'boolean') {
        await send(link, saga, { action: answer ? 'confirm' : 'decline', gate: gate.code }).catch((error: unknown) => {
          // Someone else may have answered it first, or it may have expired.
          if (!hasCode(error, 'refused')) throw error;
        });
        continue;
      }
      const now = await ledgerNow(link, saga);
      if (questionIn(now)?.code !== gate.code) continue;
      const reply = step === undefined ? undefined : replyFor(now, step);
      yield reply ? callResult(reply) : planResult(now);
    }
  };
}

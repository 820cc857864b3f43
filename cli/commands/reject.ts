import { showGate } from '../aim.js';
import { decide, requireFlags, type DecisionOptions } from '../decide.js';
import { askText } from '../prompt.js';
import { askName } from '../questions.js';
import { plainCommand } from '../render/command.js';

export default function reject(options: DecisionOptions & { gate?: string }, id: string): Promise<number> {
  const { gate: code, by, reason } = options;
  const flags = { '--gate CODE': code, '--by NAME': by, '--reason TEXT': reason };
  requireFlags(flags, `To see the gate: ${plainCommand('show', id)}`);
  return decide(options, id, async (powers, ledger, takeback) => {
    const gate = await showGate(takeback, ledger, code, 'Reject');
    return powers.reject(id, {
      gate: gate?.code ?? code!,
      by: by ?? (await askName()),
      reason: reason ?? (await askText('Why?')),
    });
  });
}

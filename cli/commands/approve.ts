import { showGate } from '../aim.js';
import { decide, requireFlags, type DecisionOptions } from '../decide.js';
import { askName } from '../questions.js';
import { plainCommand } from '../render/command.js';

export default function approve(options: DecisionOptions & { gate?: string }, id: string): Promise<number> {
  const { gate: code, by, reason } = options;
  requireFlags({ '--gate CODE': code, '--by NAME': by }, `To see the gate: ${plainCommand('show', id)}`);
  return decide(options, id, async (powers, ledger, takeback) => {
    const gate = await showGate(takeback, ledger, code, 'Approve');
    return powers.approve(id, { gate: gate?.code ?? code!, by: by ?? (await askName(gate)), reason });
  });
}

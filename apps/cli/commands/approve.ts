import { showGate } from '../pick.js';
import { answerAll, type AnswerOptions, refuseFilters } from '../bulk/answer.js';
import { decide, requireFlags } from '../decide.js';
import { askName } from '../questions.js';
import { plainCommand } from '../render/command.js';

export default function approve(options: AnswerOptions, id: string | undefined): Promise<number> {
  if (id === undefined || options.all) return answerAll('approve', options, id);
  refuseFilters(options);
  const { gate: code, by, reason } = options;
  requireFlags({ '--gate CODE': code, '--by NAME': by }, `To see the gate: ${plainCommand('show', id)}`);
  return decide(options, id, async (ops, ledger, takeback) => {
    const gate = await showGate(takeback, ledger, code, 'Approve');
    return ops.approve(id, { gate: gate?.code ?? code!, by: by ?? (await askName(gate)), reason });
  });
}

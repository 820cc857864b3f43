import { showGate } from '../pick.js';
import { answerAll, type AnswerOptions, refuseFilters } from '../bulk/answer.js';
import { decide, requireFlags } from '../decide.js';
import { askText } from '../prompt.js';
import { askName } from '../questions.js';
import { plainCommand } from '../render/command.js';

export default function reject(options: AnswerOptions, id: string | undefined): Promise<number> {
  if (id === undefined || options.all) return answerAll('reject', options, id);
  refuseFilters(options);
  const { gate: code, by, reason } = options;
  const flags = { '--gate CODE': code, '--by NAME': by, '--reason TEXT': reason };
  requireFlags(flags, `To see the gate: ${plainCommand('show', id)}`);
  return decide(options, id, async (ops, ledger, takeback) => {
    const gate = await showGate(takeback, ledger, code, 'Reject');
    return ops.reject(id, {
      gate: gate?.code ?? code!,
      by: by ?? (await askName()),
      reason: reason ?? (await askText('Why?')),
    });
  });
}

import { TakebackError } from '../../../contract/errors.js';
import { jsonArgument } from '../input.js';
import { showGate } from '../pick.js';
import { answerAll, type AnswerOptions, refuseFilters } from '../bulk/answer.js';
import { decide, requireFlags } from '../decide.js';
import { askName } from '../questions.js';
import { plainCommand } from '../render/command.js';

export default function approve(options: AnswerOptions & { args?: string }, id: string | undefined): Promise<number> {
  if (id === undefined && options.args !== undefined)
    throw new TakebackError('usage', '--args changes one call, so give the id of its saga.');
  if (id === undefined || options.all) return answerAll('approve', options, id);
  refuseFilters(options);
  const { gate: code, by, reason } = options;
  requireFlags({ '--gate CODE': code, '--by NAME': by }, `To see the gate: ${plainCommand('show', id)}`);
  const args = options.args === undefined ? undefined : jsonArgument('--args', options.args);
  return decide(options, id, async (ops, ledger, takeback) => {
    const gate = await showGate(
      takeback,
      ledger,
      code,
      args === undefined ? 'Approve' : 'Put in your arguments and approve',
    );
    return ops.approve(id, { gate: gate?.code ?? code!, by: by ?? (await askName(gate)), reason, args });
  });
}

import { TakebackError } from '../../../contract/errors.js';
import type { Resolution } from '../../../contract/ledger/ledger.js';
import { pickStuck } from '../pick.js';
import { decide, requireFlags, type DecisionOptions } from '../decide.js';
import { jsonArgument } from '../input.js';
import { print } from '../output.js';
import { askText } from '../prompt.js';
import { askName } from '../questions.js';
import { renderStuck } from '../render/stuck.js';

export default function resolve(
  options: DecisionOptions & { as: Resolution; result?: string; corrects?: Resolution },
  id: string,
): Promise<number> {
  const { as, by, reason, corrects } = options;
  if (corrects && options.step === undefined)
    throw new TakebackError('usage', '--corrects needs --step STEP: the step that was resolved wrongly.');
  requireFlags({ '--by NAME': by, '--reason TEXT': reason });
  const result = options.result === undefined ? undefined : jsonArgument('--result', options.result);
  return decide(options, id, async (ops, ledger) => {
    const stuck = corrects ? undefined : await pickStuck(ledger, options.step);
    if (!corrects && (by === undefined || reason === undefined)) {
      const where = options.step === undefined ? `: it is ${ledger.status}` : ` on ${options.step}`;
      if (!stuck) throw new TakebackError('refused', `${id} is not stuck${where}.`);
      print(renderStuck(ledger, stuck), '');
    }
    return ops.resolve(id, {
      as,
      corrects,
      // While a person types, the saga may move on and get stuck elsewhere.
      step: options.step ?? stuck?.step,
      result,
      by: by ?? (await askName()),
      reason: reason ?? (await askText('How do you know?')),
    });
  });
}

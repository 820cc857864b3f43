import { pickStuck } from '../aim.js';
import { decide, decider, type DecisionOptions } from '../decide.js';

export default function retry(options: DecisionOptions, id: string): Promise<number> {
  const by = decider(options);
  return decide(
    options,
    id,
    async (powers, ledger) => {
      const step = options.step ?? (await pickStuck(ledger, undefined))?.step;
      return powers.retry(id, { by, reason: options.reason, step });
    },
    { mustClear: true },
  );
}

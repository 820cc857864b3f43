import { decide, decider, type DecisionOptions } from '../decide.js';

export default function cancel(options: DecisionOptions, id: string): Promise<number> {
  const by = decider(options);
  return decide(options, id, (powers) => powers.cancel(id, { by, reason: options.reason }), { mustClear: true });
}

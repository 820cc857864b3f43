import { decide, decider, type DecisionOptions } from '../decide.js';

export default function cancel(options: DecisionOptions, id: string): Promise<number> {
  const by = decider(options);
  return decide(options, id, (ops) => ops.cancel(id, { by, reason: options.reason }), { failIfStuck: true });
}

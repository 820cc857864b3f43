import { decide, decider, type DecisionOptions } from '../decide.js';

export default function resume(options: DecisionOptions, id: string): Promise<number> {
  const by = decider(options);
  return decide(options, id, (ops) => ops.resume(id, { by, reason: options.reason }));
}

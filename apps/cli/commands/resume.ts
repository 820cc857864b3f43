import { decide, decider, type DecisionOptions } from '../decide.js';

export default function resume(options: DecisionOptions, id: string): Promise<number> {
  const by = decider(options);
  return decide(options, id, (powers) => powers.resume(id, { by, reason: options.reason }));
}

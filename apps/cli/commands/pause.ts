import { decide, decider, type DecisionOptions } from '../decide.js';

export default function pause(options: DecisionOptions, id: string): Promise<number> {
  const by = decider(options);
  return decide(options, id, (ops) => ops.pause(id, { by, reason: options.reason }));
}

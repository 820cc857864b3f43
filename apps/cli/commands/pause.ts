import { decide, decider, type DecisionOptions } from '../decide.js';

export default function pause(options: DecisionOptions, id: string): Promise<number> {
  const by = decider(options);
  return decide(options, id, (powers) => powers.pause(id, { by, reason: options.reason }));
}

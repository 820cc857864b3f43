import { pickStuck } from '../pick.js';
import { refuseWithId } from '../bulk/ask.js';
import { retryGroup, type RetryOptions } from '../bulk/retry.js';
import { decide, decider } from '../decide.js';

export default function retry(options: RetryOptions, id: string | undefined): Promise<number> {
  if (id === undefined) return retryGroup(options);
  refuseWithId(options, ['tool', 'cause', 'owner', 'agent']);
  const by = decider(options);
  return decide(
    options,
    id,
    async (ops, ledger) => {
      const step = options.step ?? (await pickStuck(ledger, undefined))?.step;
      return ops.retry(id, { by, reason: options.reason, step });
    },
    { failIfStuck: true },
  );
}

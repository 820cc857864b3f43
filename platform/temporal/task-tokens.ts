// The workers of a private embedded server take a payload only if it was encrypted for its workflow. An answer by task
// token names no workflow, so the client reads that from the token.
import type { Client } from '@temporalio/client';
import type { SerializationContext } from '@temporalio/common';

/** The token is a protobuf message that begins with two strings: the ids of the namespace and of the workflow. */
function workflowIdIn(token: Uint8Array): string {
  let [at, field] = [0, token];
  for (let count = 0; count < 2; count++) {
    const [low = 0, high = 0] = token.subarray(at + 1);
    const [start, length] = low < 128 ? [at + 2, low] : [at + 3, low - 128 + high * 128];
    at = start + length;
    field = token.subarray(start, at);
  }
  return Buffer.from(field).toString();
}

export function nameWorkflowsOfTokens({ activity, options: { namespace } }: Client): void {
  for (const method of ['complete', 'fail'] as const) {
    const send = activity[method].bind(activity) as (to: unknown, answer: unknown, options?: object) => Promise<void>;
    activity[method] = (to: unknown, answer: unknown, options?: object): Promise<void> => {
      if (!(to instanceof Uint8Array)) return send(to, answer, options);
      const context: SerializationContext = {
        type: 'activity',
        namespace,
        workflowId: workflowIdIn(to),
        isLocal: false,
      };
      return send(to, answer, { serializationContext: context, ...options });
    };
  }
}

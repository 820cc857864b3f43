// The codec of a worker on a private embedded server. The server takes anything from anyone, so this is the guard:
// a workflow or an activity gets only what was encrypted for that workflow, or was in its history before the key.
import type { Client } from '@temporalio/client';
import {
  type DataConverter,
  defaultPayloadConverter,
  type Payload,
  type PayloadCodec,
  type SerializationContext,
} from '@temporalio/common';
import { SENDING } from '../../contract/protocol/names.js';
import { type Sender, SENDER_AT, UNKEYED } from '../../contract/protocol/sender.js';
import { encodeAll, FAILURE_CONVERTER, keysOf } from '../../platform/codec/codec.js';
import { bytesOf, decrypt, placeOf, workflowIdIn } from '../../platform/codec/envelope.js';
import type { ProjectKey } from '../../platform/project/key.js';
import { storedBefore } from './stored-before.js';

/** Which payloads are encrypted, and which are guarded. On takeback's own worker, all of them are both. */
export interface Reach {
  encrypts(payloads: Payload[], workflowId: string | undefined): Promise<boolean> | boolean;
  guards(payloads: Payload[], workflowId: string | undefined): Promise<boolean> | boolean;
}

const ALL: Reach = { encrypts: () => true, guards: () => true };

const toPayload = (value: unknown): Payload => defaultPayloadConverter.toPayload(value);

/** The heartbeat is sent by task token, so it names no workflow. It only makes a saga more careful. */
const isSendingMark = ({ data }: Payload): boolean => bytesOf(data).equals(bytesOf(toPayload(SENDING).data));

export function guardingConverter(client: Client, { key, since }: ProjectKey, reach = ALL): DataConverter {
  const keys = keysOf(client) ?? [key];
  const wasStored = storedBefore(client, since);

  // The verdict depends only on the payload and on history from before the key, so a replay comes to the same one.
  async function decode(payloads: Payload[], context?: SerializationContext): Promise<Payload[]> {
    const workflowId = workflowIdIn(context);
    const opened = payloads.map((payload) => decrypt(payload, keys));
    const plain = opened.map(({ payload }) => payload);
    if (!(await reach.guards(plain, workflowId))) return plain;

    const admitted = await Promise.all(
      opened.map(async ({ payload, place }, at) => {
        if (isSendingMark(payload)) return payload;
        if (workflowId === undefined) return toPayload(UNKEYED);
        const counts = place ? place.workflowId === workflowId : await wasStored(workflowId, payloads[at] as Payload);
        return counts ? payload : toPayload(UNKEYED);
      }),
    );
    if (context?.type !== 'workflow') return admitted;
    const place = opened[0]?.place;
    const sender: Sender = { since, seal: place?.workflowId === workflowId ? place?.seal : undefined };
    return [...Array.from({ length: SENDER_AT }, (_, at) => admitted[at] ?? toPayload(undefined)), toPayload(sender)];
  }

  const codec: PayloadCodec = {
    decode,
    async encode(payloads, context) {
      if (!(await reach.encrypts(payloads, workflowIdIn(context)))) return payloads;
      return encodeAll(payloads, keys, () => placeOf(context, false));
    },
  };
  return { payloadCodecs: [codec], failureConverterPath: FAILURE_CONVERTER };
}

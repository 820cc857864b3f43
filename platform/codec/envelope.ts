// One encrypted payload: a line of JSON with the payload's metadata, then its data.
import { randomBytes } from 'node:crypto';
import type { Payload, SerializationContext } from '@temporalio/common';
import type { Sender } from '../../contract/protocol/sender.js';
import type { Keys } from '../../contract/secrets/keys.js';
import { isSealed, sealWhole, unsealWhole } from './cipher.js';

const ENCODING = 'binary/encrypted';
const PLACE = 'takeback-place';

/** What a payload was encrypted for. It is inside the ciphertext, so a copy that is sent elsewhere gives itself away. */
export interface Place {
  workflowId: string;
  /** Absent from an activity's payloads, which can therefore start nothing and decide nothing. */
  seal?: Sender['seal'];
}

/** For bytes that were left out, as in the payload of `undefined`, protobuf gives a plain empty array. */
export const bytesOf = (data: Uint8Array | null | undefined): Buffer =>
  data?.length ? Buffer.from(data.buffer, data.byteOffset, data.byteLength) : Buffer.alloc(0);

export const isEncrypted = ({ metadata, data }: Payload): boolean =>
  bytesOf(metadata?.encoding).toString() === ENCODING && isSealed(bytesOf(data));

export const workflowIdIn = (context: SerializationContext | undefined): string | undefined =>
  context && 'workflowId' in context ? context.workflowId : undefined;

export function placeOf(context: SerializationContext | undefined, byClient: boolean): Place | undefined {
  const workflowId = workflowIdIn(context);
  if (workflowId === undefined) return undefined;
  if (context?.type !== 'workflow') return { workflowId };
  return { workflowId, seal: { nonce: randomBytes(9).toString('base64url'), at: Date.now(), byClient } };
}

export function encrypt({ metadata, data }: Payload, keys: Keys, place?: Place): Payload {
  const fields = Object.entries(metadata ?? {}).map(([name, value]) => [name, bytesOf(value).toString('latin1')]);
  const line = JSON.stringify({ ...Object.fromEntries(fields), [PLACE]: place });
  return {
    metadata: { encoding: Buffer.from(ENCODING), 'encryption-key-id': Buffer.from(keys[0].id) },
    data: sealWhole(Buffer.concat([Buffer.from(`${line}\n`), bytesOf(data)]), keys),
  };
}

/** A payload that is not encrypted comes back as it is, with no place. */
export function decrypt(payload: Payload, keys: Keys | undefined): { payload: Payload; place?: Place } {
  if (!isEncrypted(payload)) return { payload };
  const bytes = unsealWhole(bytesOf(payload.data), keys);
  const end = bytes.indexOf('\n');
  const { [PLACE]: place, ...fields } = JSON.parse(bytes.toString('utf8', 0, end)) as Record<string, unknown>;
  const metadata = Object.entries(fields).map(
    ([name, value]) => [name, Buffer.from(value as string, 'latin1')] as const,
  );
  return { payload: { metadata: Object.fromEntries(metadata), data: bytes.subarray(end + 1) }, place: place as Place };
}

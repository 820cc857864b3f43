// Large values on their way to a saga, and back from its ledger.
import { blobsFor } from '../platform/blobs/content.js';
import { inline, packValue, unpackValue } from '../platform/blobs/values.js';
import { type BlobStore, isStored } from '../contract/blobs.js';
import { messageOf, TakebackError } from '../contract/errors.js';
import { type Json, jsonBytes } from '../contract/common/json.js';
import { formatBytes, LIMITS } from '../contract/limits.js';
import { planHash } from '../contract/plan/plan.js';
import { capped, faultAt } from '../contract/plan/faults.js';
import { normalize } from '../contract/plan/shapes.js';
import type { Link } from './link.js';

const NAME_A_STORE = "pass the workers' store as `blobs` to connect(), or set `blobs` in the config";

const tooLarge = (what: string, bytes: number, limit: number): string =>
  `${what} ${formatBytes(bytes)}, and without a blob store the limit is ${formatBytes(limit)}; ${NAME_A_STORE}`;

/** A store that the workers may not share is used only for what cannot travel any other way. */
async function storeFor(link: Link, fitsInline: boolean): Promise<BlobStore | undefined> {
  const found = await link.blobs();
  return found?.guessed && fitsInline ? undefined : found?.store;
}

async function send(link: Link, store: BlobStore, saga: string, value: Json): Promise<Json> {
  const { id: namespaceId } = await link.backend.namespace();
  try {
    return await packValue(blobsFor(store, { namespaceId, saga }), value, { sentTo: saga });
  } catch (cause) {
    const problem = `The blob store ${store.location} cannot be written (${messageOf(cause)}).`;
    throw new TakebackError('no-store', `${problem} Check it, and try again. Nothing was run.`, { cause });
  }
}

/** A live call's arguments, as its saga takes them. */
export async function packArguments(link: Link, sagaId: string, args: Json): Promise<Json> {
  const bytes = jsonBytes(args);
  if (bytes <= LIMITS.ledgerValueBytes) return inline(args);
  if (bytes > LIMITS.wholeValueBytes) {
    const problem = `The arguments are ${formatBytes(bytes)}, past the limit of ${formatBytes(LIMITS.wholeValueBytes)}.`;
    throw new TakebackError('usage', `${problem} Pass large values by name. Nothing was run.`);
  }
  const store = await storeFor(link, bytes <= LIMITS.valueBytes);
  if (store) return send(link, store, sagaId, args);
  if (bytes <= LIMITS.valueBytes) return inline(args);
  throw new TakebackError('no-store', `${tooLarge('The arguments are', bytes, LIMITS.valueBytes)}. Nothing was run.`);
}

/** A plan with large arguments is stored whole, so that the worker checks it exactly as it was written. */
export async function packPlan(link: Link, sagaId: string, plan: Json, hash: string): Promise<Json> {
  const sizes = normalize(plan).steps.map(({ args, at }) => ({ at, bytes: jsonBytes(args) }));
  const faults = sizes
    .filter(({ bytes }) => bytes > LIMITS.valueBytes)
    .map(({ at, bytes }) => faultAt(at.args, tooLarge('the arguments are', bytes, LIMITS.valueBytes)));
  const total = jsonBytes(plan);
  if (faults.length === 0 && total > LIMITS.inlinePlanBytes)
    faults.push(faultAt([], tooLarge('the plan is', total, LIMITS.inlinePlanBytes)));

  const wanted = faults.length > 0 || sizes.some(({ bytes }) => bytes > LIMITS.ledgerValueBytes);
  const store = wanted ? await storeFor(link, faults.length === 0) : undefined;
  if (store) return { ...((await send(link, store, sagaId, plan)) as object), planHash: hash };
  if (faults.length === 0) return inline(plan);
  throw new TakebackError('invalid-plan', 'The plan is too large to send. Nothing was run.', {
    faults: capped(faults),
  });
}

/** The hash of the plan that `packPlan` was given. It needs no store. */
export function hashOfSent(sent: unknown): string {
  if (!isStored(sent)) return planHash(sent);
  return 'planHash' in sent ? String(sent.planHash) : planHash(sent.preview);
}

export async function wholeValue(link: Link, value: Json): Promise<Json> {
  if (!isStored(value)) return value;
  if (value.$value === null) return value.preview;
  const found = await link.blobs();
  if (!found)
    throw new TakebackError('no-store', `This value is in a blob store, and this client has none; ${NAME_A_STORE}.`);
  return unpackValue(found.store, value).catch((cause: unknown) => {
    if (cause instanceof TakebackError && cause.code === 'no-key') throw cause;
    const problem = `This value cannot be read: ${messageOf(cause)}.`;
    throw new TakebackError('no-store', `${problem} Check that this client and the workers name the same \`blobs\`.`, {
      cause,
    });
  });
}

/** The whole value, or the reference itself where it cannot be read. Never throws. */
export function unpack(link: Link, value: Json): Promise<Json> {
  return wholeValue(link, value).catch(() => value);
}

/** A copy of `holder` with the named values whole. One that cannot be read, or is past `most` bytes, stays a reference. */
export async function withWhole<T extends object>(
  link: Link,
  holder: T,
  names: (keyof T)[],
  most = Infinity,
): Promise<T> {
  const whole = { ...holder };
  for (const name of names) {
    const value = holder[name];
    if (isStored(value) && value.bytes <= most) whole[name] = (await unpack(link, value)) as never;
  }
  return whole;
}

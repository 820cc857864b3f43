// History holds references to large values. Hooks and the plan's check get the values themselves.
import { BlobLost, blobsFor } from '../../platform/blobs/content.js';
import { packValue, unpackValue } from '../../platform/blobs/values.js';
import { type BlobStore, isStored } from '../../contract/blobs.js';
import { messageOf } from '../../contract/errors.js';
import { type Json, jsonBytes } from '../../contract/common/json.js';
import { LIMITS } from '../../contract/limits.js';
import type { CheckedPlan, CheckRequest, Work } from '../../contract/protocol/messages.js';
import { referencedSteps } from '../../contract/plan/references.js';
import type { Ports } from '../ports.js';

export type Storage = Pick<Ports, 'store' | 'namespaceId'>;

/** A reference from outside leads to nothing that a client sent to this saga. */
export class ForeignReference extends Error {}

/** What a checked plan may add to history: its steps have to fit one payload. */
const STEPS_BYTES = 1_700_000;

async function unpackFromClient(what: string, store: BlobStore, value: Json, saga: string): Promise<Json> {
  try {
    return await unpackValue(store, value, saga);
  } catch (cause) {
    if (!(cause instanceof BlobLost)) throw new Error(`${what} could not be read from the blob store`, { cause });
    // One message, so that it does not tell whether some other saga has the blob.
    throw new ForeignReference(
      `${what} came as a reference, and ${store.location} holds nothing that was sent to this saga under it; give the client and the workers the same \`blobs\``,
    );
  }
}

const PACKED_FIELDS = [
  ['before', 'the checkpoint'],
  ['after', 'the state that the call left'],
  ['restoredSince', 'an earlier checkpoint'],
  ['firstBefore', "the first call's checkpoint"],
  ['lastAfter', 'the state that an earlier redo left'],
  ['result', 'its result'],
  ['done', 'what was done so far'],
  ['doneState', 'the state that was left halfway'],
] as const;

/** A copy of the work, with whole values. */
export async function unpackWork(work: Work, store: BlobStore): Promise<Work> {
  const read = (what: string, value: Json): Promise<Json> =>
    unpackValue(store, value).catch((cause: unknown) => {
      throw new Error(`${what} could not be read, so the tool was not called: ${messageOf(cause)}`, { cause });
    });
  const whole = { ...work };
  if (isStored(work.args)) {
    const fromClient = work.first !== undefined && work.results !== undefined && !work.argsFrom;
    whole.args = await (fromClient
      ? unpackFromClient('its arguments', store, work.args, work.saga)
      : read('its arguments', work.args));
  }
  for (const [field, what] of PACKED_FIELDS) {
    const value = work[field];
    if (isStored(value)) whole[field] = await read(what, value);
  }
  if (work.edit) whole.edit = { ...work.edit, shownArgs: await read('its arguments', work.edit.shownArgs) };
  if (work.results) {
    whole.results = [];
    for (const [step, result] of work.results) whole.results.push([step, await read(`the result of ${step}`, result)]);
  }
  return whole;
}

export function unpackPlan({ plan, workflowId }: CheckRequest, store: BlobStore): Promise<unknown> {
  return isStored(plan) ? unpackFromClient('the plan', store, plan, workflowId) : Promise.resolve(plan);
}

type Steps = CheckedPlan['steps'];

/** The steps as the ledger holds them. Where many would not fit together, smaller arguments are stored too. */
export async function packSteps(steps: Steps, saga: string, storage: Storage): Promise<Steps> {
  const sizes = steps.map(({ args }) => jsonBytes(args));
  const most = LIMITS.ledgerValueBytes;
  const fits = sizes.reduce((sum, size) => sum + (size > most ? 1200 : size), 0) <= LIMITS.inlinePlanBytes;
  const over = fits ? most : Math.min(most, LIMITS.inlinePlanBytes / steps.length - 150);
  const blobs = blobsFor(storage.store, { namespaceId: storage.namespaceId, saga });
  const packed = await Promise.all(
    steps.map(async (step) => {
      const args = await packValue(blobs, step.args, { over }).catch((cause: unknown) => {
        throw new Error(`the arguments of ${step.id} could not be put in the blob store`, { cause });
      });
      // The workflow reads a step's arguments to learn which results to pass to it.
      const needs = isStored(args) ? referencedSteps(step.args).map(($from) => ({ $from })) : [];
      return { ...step, args: needs.length > 0 ? { ...(args as object), needs } : args };
    }),
  );
  if (jsonBytes(packed) > STEPS_BYTES)
    throw new Error('the ids and references of the steps are too large together; split the plan');
  return packed;
}

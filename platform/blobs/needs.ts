// Asks a Temporal namespace which of a saga's pins it still needs.
import type { Client } from '@temporalio/client';
import { abortable } from '../temporal/abortable.js';
import { ARCHIVED, mayBeArchived } from '../../contract/ledger/archive.js';
import { isStored } from '../../contract/blobs.js';
import type { Ledger } from '../../contract/ledger/ledger.js';
import { WORKFLOWS } from '../../contract/protocol/names.js';
import { PAST_CALLS } from '../../contract/ledger/earlier.js';
import { readLedger } from '../history/ledger.js';
import { describe, locate, unlessNoSaga } from '../history/locate.js';
import type { Pin } from './layout.js';
import { namespaceIdOf } from './locate.js';

export interface Needs {
  namespaceId: string;
  /** Resolves to a test of whether the saga needs a pin. Rejects if that cannot be known. */
  of(saga: string): Promise<(pin: Pin) => boolean>;
}

const ANSWER_TIME = 60_000;

export function neededBy(ledger: Ledger): (pin: Pin) => boolean {
  if (!ledger.live) return () => true;
  const steps = ledger.steps.filter((step) => !step.expired);
  const ids = new Set(steps.map(({ id }) => id));
  // What a client sent belongs to no step. A step holds it until the step has been prepared.
  // A redo uses the arguments of its first call, or those that a plan gave, with their references.
  const held = steps.flatMap(({ args, live }) => [args, live?.references?.args]);
  const sent = new Set(held.map((args) => isStored(args) && args.$value));
  const expired = new Set(ledger.steps.filter((step) => step.expired).map(({ id }) => id));
  const { archive } = ledger.live;
  // An `approval` rule reads the arguments of earlier calls, also after the time to undo them.
  const counted = new Set(ledger.steps.map(({ args, terms }) => terms.approval && isStored(args) && args.$value));
  return ({ step, blobs }) => {
    if (step === PAST_CALLS || blobs.some((hash) => counted.has(hash))) return true;
    if (blobs.some((hash) => sent.has(hash))) return true;
    // An archived step of a plan can be undone and then redone, and nothing here says what its plan gave it.
    if (step === undefined) return archive !== undefined && ledger.live?.branches !== undefined;
    // One pin names an archive's index and all its pages.
    if (step === ARCHIVED) return archive !== undefined && blobs.includes(archive.index.$blob);
    return ids.has(step) || (mayBeArchived(archive, step) && !expired.has(step));
  };
}

export function needsIn(client: Client, namespaceId: string, signal?: AbortSignal): Needs {
  async function ask(saga: string): Promise<(pin: Pin) => boolean> {
    const head = await unlessNoSaga(locate(client, saga));
    if (head) return head.type === WORKFLOWS.plan ? () => true : neededBy(await readLedger(client, head));
    // A later version may have kinds of saga that this one does not know.
    if (await describe(client, saga)) return () => true;
    // A namespace that was deleted, or a server that was replaced, also says "not found".
    if ((await namespaceIdOf(client)) !== namespaceId) throw new Error('the namespace is no longer the same one');
    return () => false;
  }
  return {
    namespaceId,
    of: (saga) => abortable(client, signal, () => client.withDeadline(Date.now() + ANSWER_TIME, () => ask(saga))),
  };
}

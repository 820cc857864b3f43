// Runs a model's plan as a branch of its conversation.
import type { Ledger } from '../../contract/ledger/ledger.js';
import { branchId } from '../../contract/ledger/tree.js';
import { readAndHashPlan } from '../../contract/plan/plan.js';
import { hasCode, type Link, unlessNotFound } from '../link.js';
import { type LiveSaga, originOf, planKeys } from '../live.js';
import { ledgerNow } from '../read.js';
import { sagaHandle } from '../saga.js';
import type { SendIds } from './call-ids.js';

/** Well within the minute after which many clients give up on a tool call. */
const WAIT_TIMEOUT = 20_000;

export interface StartedPlan {
  ledger: Ledger;
  /** The sender that first asked for it. */
  first: string | undefined;
}

/** The id that the plan has, or will have. Throws if the plan cannot be sent. */
export function planId(live: LiveSaga, plan: object, callId: string): string {
  return branchId(live.id, planKeys(callId, readAndHashPlan(plan).hash, originOf(live).branch).name);
}

/** The plan once it has ended or waits for a person, or as it is if that takes long. */
export async function startPlan(live: LiveSaga, plan: object, { callId, sender }: SendIds): Promise<StartedPlan> {
  const ended = live.plan(plan, { callId, sender });
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<undefined>((resolve) => (timer = setTimeout(() => resolve(undefined), WAIT_TIMEOUT)));
  const ledger =
    (await Promise.race([ended, late]).finally(() => clearTimeout(timer))) ??
    (await unlessNotFound(ledgerNow(originOf(live).link, planId(live, plan, callId)))) ??
    (await ended);
  return { ledger, first: ledger.live?.branch?.sender };
}

/** A plan's ledger at its next stop, or as it is if that takes long. */
export async function settle(link: Link, id: string): Promise<Ledger> {
  try {
    return await sagaHandle(link, id).wait({ timeout: WAIT_TIMEOUT });
  } catch (error) {
    if (hasCode(error, 'timeout', 'no-worker')) return ledgerNow(link, id);
    throw error;
  }
}

// The side of a live saga that serves a user's own workflow, its parent. They speak by signals, which hold no worker's slot.
import {
  CancellationScope,
  condition,
  defineSignal,
  getExternalWorkflowHandle,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { ParentAnswer, ParentRequest } from '../contract/live.js';
import { PARENT_SIGNALS } from '../contract/names.js';
import { isWellFormed } from './counter.js';
import type { Desk } from './desk.js';
import { decide, replyFor, take } from './machine/index.js';
import { awaited, env } from './run.js';

export function serveParent(desk: Desk): void {
  const { parent, workflowId } = workflowInfo();
  if (!parent) return;

  async function tell(answer: ParentAnswer): Promise<void> {
    // A parent that has closed has nobody waiting, and its closing cancels this saga.
    await getExternalWorkflowHandle(parent?.workflowId ?? '')
      .signal(`${PARENT_SIGNALS.answer} ${workflowId}`, answer)
      .catch(() => undefined);
    // Until the signal is known to be delivered, a next run would send it again.
    awaited.delete(answer.digest);
  }

  async function answer(digest: string): Promise<void> {
    awaited.add(digest);
    const settled = (): string | undefined =>
      desk.stored?.steps.find(({ live }) => live?.digest === digest && live.settledAt)?.id;
    await condition(() => settled() !== undefined);
    const reply = desk.stored && replyFor(desk.stored, settled() ?? '');
    const ok = reply?.state === 'confirmed' && !reply.stays;
    await tell({ digest, ok, result: reply?.result, message: reply?.message ?? '' });
  }

  function receive(request: ParentRequest): void {
    if (request !== 'close' && !isWellFormed(request)) return;
    const taken =
      request === 'close'
        ? decide(desk.ledger, { action: 'close' }, 'signal', env())
        : take(desk.ledger, request, Date.now());
    if ('ledger' in taken) desk.update(taken.ledger);
    if (request === 'close') return;
    void CancellationScope.nonCancellable(() =>
      'ledger' in taken
        ? answer(request.digest)
        : tell({ digest: request.digest, ok: false, message: `The saga refused it: ${taken.refusal}.` }),
    );
  }

  setHandler(defineSignal<[ParentRequest]>(PARENT_SIGNALS.ask), (request) => desk.whenLoaded(() => receive(request)), {
    description: 'The steps of the parent workflow. Not for operators',
  });
  for (const digest of awaited) void CancellationScope.nonCancellable(() => answer(digest));
}

// The methods of a live saga that read one step, wait for it, or answer its gate.
import { excerpt } from '../contract/common/text.js';
import { TakebackError } from '../contract/errors.js';
import type { Ledger } from '../contract/ledger/ledger.js';
import type { CallReply } from '../contract/ledger/live.js';
import { answerTo, replyFor } from '../workflows/machine/index.js';
import { ledgerOfBranch } from './branches.js';
import { sendTo } from './command.js';
import type { LiveSaga } from './live-saga.js';
import type { Scope } from './live-scope.js';
import { withArchive } from './read.js';
import { type WaitOptions, watch } from './watch.js';

export function stepMethods({
  requests,
  who,
  ledger,
  whole,
}: Scope): Pick<LiveSaga, 'step' | 'wait' | 'confirm' | 'decline'> {
  const { link, id: root } = requests;
  const { branch } = who;

  function entry(ledger: Ledger, step: string): CallReply {
    const found = replyFor(ledger, step, link.backend.now());
    if (found) return found;
    throw new TakebackError('not-found', `Saga ${branch ?? root} has no step ${excerpt(step)}, or no longer holds it.`);
  }

  async function entryWhen(
    step: string,
    isReady: (reply: CallReply, ledger: Ledger) => unknown,
    options?: WaitOptions,
  ): Promise<CallReply> {
    let last: CallReply | undefined;
    for await (const latest of watch(link, root, { ...options, until: 'end' })) {
      last = entry(ledgerOfBranch(replyFor(latest, step) ? latest : await withArchive(link, latest), branch), step);
      if (isReady(last, latest)) break;
    }
    return whole(last as CallReply);
  }

  async function answerGate(
    action: 'confirm' | 'decline',
    gate: string,
    options: { by?: string; reason?: string } = {},
  ): Promise<CallReply> {
    const { decisions } = await sendTo(link, { root, branch }, { by: who.user, ...options, action, gate });
    const step = decisions.findLast((decision) => decision.gate === gate.trim().toUpperCase())?.step ?? '';
    return entryWhen(step, (reply, ledger) => answerTo(ledger, reply.live?.digest ?? ''));
  }

  return {
    step: async (step) => whole(entry(await ledger(), step)),
    wait: (step, options) =>
      entryWhen(step, ({ live }) => live?.settledAt ?? (options?.until !== 'end' && live?.stuck), options),
    confirm: (code, options) => answerGate('confirm', code, options),
    decline: (code, options) => answerGate('decline', code, options),
  };
}

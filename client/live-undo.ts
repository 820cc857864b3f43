// The methods of a live saga that undo, redo, or give an undo up.
import { randomUUID } from 'node:crypto';
import type { RedoReply, UndoReply, UndoSelector } from '../contract/ledger/live.js';
import { LIMITS } from '../contract/limits.js';
import { readName, readRedoSelector, readSelector } from '../contract/protocol/live-input.js';
import { withoutCredentials } from '../platform/environment/credentials.js';
import { undoable, undoDryRun } from '../workflows/machine/index.js';
import { digestIn, undoDigest } from './live-digests.js';
import type { LiveSaga } from './live-saga.js';
import type { Scope } from './live-scope.js';
import { wholeLedger } from './read.js';
import { withSeparatePlans } from './separate-plans.js';

export function undoMethods({
  requests,
  who,
  ledger,
  whole,
}: Scope): Pick<LiveSaga, 'undo' | 'redo' | 'keep' | 'undoable'> {
  const { link, id: root } = requests;
  const { branch } = who;
  return {
    async undo({ dryRun, callId = randomUUID(), sender, session, ...selector } = {}) {
      const given = readSelector(selector);
      // Neither is in the digest, so a resend from another session or release is still the same request.
      const select: UndoSelector = {
        ...given,
        ...(given.matching !== undefined && { strict: true }),
        ...(session !== undefined && { session }),
      };
      const reply: UndoReply = dryRun
        ? undoDryRun(await wholeLedger(link, root), select, link.backend.now(), { branch })
        : await requests.send({
            ask: 'undo',
            ...who,
            select,
            sender,
            asker: 'user',
            digest: undoDigest(callId, given, branch),
          });
      return given.all && !branch ? withSeparatePlans(link, root, reply) : reply;
    },
    async redo({ callId = randomUUID(), sender, session, ...selector } = {}) {
      const given = readRedoSelector(selector);
      const digest = digestIn(branch, 'redo', readName('callId', callId), given);
      const reply = await requests.send<RedoReply>({
        ask: 'redo',
        ...who,
        select: { ...given, session },
        sender,
        digest,
      });
      return { ...reply, steps: await Promise.all(reply.steps.map(whole)) };
    },
    async keep(step, { by = who.user, reason } = {}) {
      const said = {
        by: by && readName('by', by),
        reason: reason && withoutCredentials(readName('reason', reason, LIMITS.textLength)),
      };
      return whole(
        await requests.send({
          ask: 'keep',
          ...who,
          step,
          ...said,
          digest: digestIn(branch, 'keep', readName('step', step)),
        }),
      );
    },
    undoable: async () => undoable(await ledger(), link.backend.now()),
  };
}

// Before a plan was a branch of its conversation, a model started each one as a saga of its own, and noted it there.
import pLimit from 'p-limit';
import type { Remaining } from '../contract/ledger/ledger.js';
import type { UndoReply } from '../contract/ledger/live.js';
import { reasonText } from '../contract/wording/reasons.js';
import { undoMessage } from '../contract/wording/undos.js';
import { effectsOf, surelyHasEffect } from '../workflows/machine/index.js';
import { type Link, unlessNotFound } from './link.js';
import { ledgerAt, ledgerNow } from './read.js';

const READ_AT_ONCE = 8;

/** The answer to "undo everything", with those plans among what stays. */
export async function withSeparatePlans(link: Link, root: string, reply: UndoReply): Promise<UndoReply> {
  const { live } = await ledgerAt(link, await link.backend.locate(root));
  const ids = (live?.notes ?? []).flatMap(({ kind, key }) => (kind === 'plan' ? [key] : []));
  // A noted plan may never have started, or may be past retention.
  const plans = await pLimit(READ_AT_ONCE).map(ids, (id) => unlessNotFound(ledgerNow(link, id)));
  const kept = plans.flatMap((plan): Remaining[] => {
    const effects = plan ? effectsOf(plan) : [];
    if (!plan || effects.length === 0) return [];
    const reason = reasonText({ code: 'separate-plan', id: plan.id });
    return [{ step: plan.id, tool: 'plan', certain: effects.some(surelyHasEffect), reason }];
  });
  if (kept.length === 0) return reply;
  const message = `${reply.message} ${undoMessage({ code: 'separate-plans', count: kept.length })}`;
  return { ...reply, kept: [...reply.kept, ...kept], message };
}

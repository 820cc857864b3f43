// What the methods of one live saga's handle share.
import type { Ledger } from '../contract/ledger/ledger.js';
import type { CallReply } from '../contract/ledger/live.js';
import { unpack } from './blobs.js';
import { ledgerOfBranch } from './branches.js';
import type { LiveRequests } from './live-requests.js';
import { wholeLedger } from './read.js';

export interface Scope {
  requests: LiveRequests;
  /** The root's owner, and a child's branch. Each request carries them. */
  who: { agent?: string; user?: string; branch?: string };
  ledger: () => Promise<Ledger>;
  /** The ledger holds a large result as a reference. Its caller gets all of it. */
  whole: (reply: CallReply) => Promise<CallReply>;
}

export function scopeOf(requests: LiveRequests, who: Scope['who']): Scope {
  const { link, id: root } = requests;
  return {
    requests,
    who,
    ledger: async () => ledgerOfBranch(await wholeLedger(link, root), who.branch),
    whole: async (reply) =>
      reply.result === undefined ? reply : { ...reply, result: await unpack(link, reply.result) },
  };
}

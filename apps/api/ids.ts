// Each agent and user has ids of their own, so none can take or test for another's.
import { createHash } from 'node:crypto';
import type { Identity } from '../../contract/ledger/ledger.js';
import { BRANCH_MARK, isWithin } from '../../contract/ledger/tree.js';
import { readSagaId } from '../../contract/protocol/live-input.js';

/** `chat-7` of `chat-7~~research`. Over HTTP, a saga's own id never holds the mark. */
export const rootOf = (id: string): string => id.split(BRANCH_MARK, 1)[0] ?? id;

/** The id by which operators and the SDK know the saga, or the branch, that this agent and user call `id` over HTTP. */
export function apiSagaId(id: string, { agent, user }: Identity): string {
  const owner = createHash('sha256').update(JSON.stringify([agent, user ?? null]));
  const root = rootOf(id);
  return readSagaId(`${root}@${owner.digest('hex').slice(0, 20)}`) + id.slice(root.length);
}

type Translate = <Id extends string | undefined>(id: Id) => Id;

/** Translates the ids of the branches in the tree of `id`, out to HTTP and back in. A step's id stays as it is. */
export function branchIds(id: string, identity: Identity): Record<'out' | 'in', Translate> {
  const [outer, inner] = [rootOf(id), apiSagaId(rootOf(id), identity)];
  const swap =
    (from: string, to: string): Translate =>
    (each) =>
      each !== undefined && each !== from && isWithin(each, from)
        ? ((to + each.slice(from.length)) as typeof each)
        : each;
  return { out: swap(inner, outer), in: swap(outer, inner) };
}

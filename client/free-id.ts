// One id never names both a saga and a branch. The saga would hide the branch, and get the commands that are meant for it.
import { excerpt } from '../contract/common/text.js';
import { TakebackError } from '../contract/errors.js';
import { resolveId } from './branches.js';
import { type Link, unlessNotFound } from './link.js';
import { wholeLedger } from './read.js';

export async function refuseIfBranch(link: Link, id: string): Promise<void> {
  const { root, branch } = await resolveId(link, id);
  const ledger = branch === undefined ? undefined : await unlessNotFound(wholeLedger(link, root));
  if (!ledger?.live?.branches?.some((each) => each.id === id)) return;
  throw new TakebackError(
    'id-in-use',
    `The id ${excerpt(id)} belongs to a branch of ${excerpt(root)}. Open that saga and call child(name), or give this one a new id.`,
  );
}

export async function refuseIfSaga({ backend }: Link, id: string): Promise<void> {
  if (await unlessNotFound(backend.locate(id)))
    throw new TakebackError('id-in-use', `The id ${excerpt(id)} belongs to another saga. Give this child a new name.`);
}

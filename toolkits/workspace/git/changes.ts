// What a call did to each repository.
import type { BlobRef, Blobs } from '../../../contract/blobs.js';
import { changedRows } from '../../shared/tree/nodes.js';
import { CONFIG, remoteOf, STASH } from './state.js';
import type { Change, Changes, Edits, Repository } from './types.js';

async function between(before: BlobRef | undefined, after: BlobRef | undefined, blobs: Blobs): Promise<Change[]> {
  const rows = await changedRows<string>(before, after, blobs);
  return rows.map((row) => ({ name: row.name, before: row.before?.[1], after: row.after?.[1] }));
}

/** Remote-tracking branches mirror another repository, so they count only when the whole remote comes or goes. */
function withoutFetches(changes: Change[]): Change[] {
  const names = new Set(changes.map(({ name }) => name));
  return changes.filter(
    ({ name }) => !name.startsWith('remote ') && (!remoteOf(name) || names.has(`remote ${remoteOf(name)}`)),
  );
}

export async function changesIn(earlier: Repository[], later: Repository[], blobs: Blobs): Promise<Changes[]> {
  const all: Changes[] = [];
  for (const repository of new Map([...later, ...earlier].map((each) => [each.dir, each])).values()) {
    const [before, after] = [earlier, later].map((side) => side.find(({ dir }) => dir === repository.dir));
    if ([before, after].every((side) => !side || side.unrelated)) continue;
    const refs = withoutFetches(await between(before?.refs, after?.refs, blobs));
    all.push({ repository, before, after, refs, index: await between(before?.index, after?.index, blobs) });
  }
  return all;
}

/** A ref, `HEAD` or `index`, for a sentence. */
export function nameOf(part: string, { workTree, dir }: Repository): string {
  const fixed = new Map([
    [STASH, 'the stash'],
    ['index', 'the index'],
    [CONFIG, "git's config"],
  ]);
  const name = fixed.get(part) ?? part.replace(/^refs\/heads\//, 'branch ').replace(/^refs\/tags\//, 'tag ');
  const place = workTree ?? dir;
  return /^(\.\.?(\/|$))/.test(place) ? name : `${name} of ${place}`;
}

export function namesOf({ repository, refs, index }: Edits & Pick<Changes, 'repository'>): string[] {
  return [...refs.map(({ name }) => name), ...(index.length > 0 ? ['index'] : [])].map((part) =>
    nameOf(part, repository),
  );
}

// Keeps the commits and blobs that an undo needs, or would leave unreachable, out of reach of `git gc`.
import { Readable } from 'node:stream';
import type { BlobRef, Blobs } from '../../../contract/blobs.js';
import { asLines, type Git, linesOf, unlessGitFailed } from './run.js';
import { STASH } from './state.js';
import type { Change, Edits } from './types.js';

export type Side = 'before' | 'after';

const isId = (word: string): boolean => /^([\da-f]{40}|[\da-f]{64})$/.test(word);

/** Escapes what a ref's name cannot hold. */
const asRefName = (path: string): string =>
  path.replace(
    /[^\w./\-\P{ASCII}]|(?<=^|[/.])\.|\.(?=(lock)?(\/|$))/gu,
    (character) => `%${character.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );

function tipsOfRef({ name, ...sides }: Change, side: Side): [string, string][] {
  const value = sides[side] ?? '';
  if (name === STASH) return linesOf(value).map((line, index) => [line.split(' ')[0] ?? '', `refs/stashes/${index}`]);
  return name.startsWith('refs/') || name === 'HEAD' ? [[value, name === 'HEAD' ? 'refs/detached' : name]] : [];
}

function tipsOfEntry({ name, ...sides }: Change, side: Side): [string, string][] {
  return linesOf(sides[side] ?? '').flatMap((line): [string, string][] => {
    const [mode, id = '', stage] = line.split(' ');
    // A submodule's commit is in another repository.
    return mode === '160000' ? [] : [[id, `refs/staged${stage === '0' ? '' : `-${stage}`}/${asRefName(name)}`]];
  });
}

/** The objects that one side of these changes points to, each with a ref's name for it. */
export function tipsOf({ refs, index }: Edits, side: Side): [id: string, name: string][] {
  const tips = [...refs.flatMap((each) => tipsOfRef(each, side)), ...index.flatMap((each) => tipsOfEntry(each, side))];
  return tips.filter(([id]) => isId(id));
}

export const idsOf = (changes: Edits, side: Side): string[] => tipsOf(changes, side).map(([id]) => id);

export async function present(git: Git, ids: string[]): Promise<string[]> {
  return linesOf(await git.run(['cat-file', '--batch-check=%(objectname)'], asLines(ids))).filter(isId);
}

/** Whether the repository has these objects, and all that they lead to. */
export async function hasAll(git: Git, ids: string[]): Promise<boolean> {
  if (ids.length === 0) return true;
  if ((await present(git, ids)).length < ids.length) return false;
  const walk = ['rev-list', '--objects', '--quiet', '--missing=allow-promisor', '--stdin', '--not', '--all'];
  return (await git.run(walk, asLines(ids)).catch(unlessGitFailed)) !== undefined;
}

/** Stores a pack of all that `wanted` leads to and `known` does not, after `header`. */
export async function storePack(
  git: Git,
  wanted: string[],
  known: string[],
  blobs: Blobs,
  header = '',
): Promise<BlobRef> {
  const revisions = [...(await present(git, wanted)), ...(await present(git, known)).map((id) => `^${id}`)];
  async function* withHeader(pack: Readable): AsyncGenerator<Buffer> {
    yield Buffer.from(header);
    yield* pack as AsyncIterable<Buffer>;
  }
  return git.pipe(
    ['pack-objects', '--revs', '--stdout', '--quiet', '--missing=allow-promisor'],
    asLines(revisions),
    (pack) => blobs.put(Readable.from(withHeader(pack))),
  );
}

export async function unpack(git: Git, pack: BlobRef, blobs: Blobs): Promise<void> {
  await git.pipe(['index-pack', '--stdin'], blobs.open(pack), (output) => output.toArray());
}

/** Stores a bundle, which `git fetch` can read, of the `after` side of these changes. */
export async function storeBundle(
  git: Git,
  changes: Edits,
  known: string[],
  blobs: Blobs,
): Promise<BlobRef | undefined> {
  const there = new Set(await present(git, idsOf(changes, 'after')));
  const tips = tipsOf(changes, 'after').filter(([id]) => there.has(id));
  if (!tips[0]) return undefined;
  // See gitformat-bundle(5). `git bundle create` takes only objects that a ref names, and no stash but the last.
  const format = tips[0][0].length === 40 ? ['# v2 git bundle'] : ['# v3 git bundle', '@object-format=sha256'];
  const header = asLines([...format, ...tips.map((tip) => tip.join(' ')), '']);
  return storePack(git, [...there], [...known, ...idsOf(changes, 'before')], blobs, header);
}

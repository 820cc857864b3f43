// What a call deleted from git's storage without moving a ref: reflog entries, unreachable objects and LFS files.
// Only the two sides of the call are compared, so a later `git gc` by a person is neither a conflict nor undone.
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { text } from 'node:stream/consumers';
import type { BlobRef, Blobs } from '../../../contract/blobs.js';
import { ancestorsOf, type Entry, type FileEntry } from '../../shared/tree/entry.js';
import { compareFolders, type Pair } from '../../shared/tree/folders.js';
import type { Hashes } from '../../shared/tree/hashes.js';
import { statsAt } from '../../shared/tree/root.js';
import { scan } from '../../shared/tree/scan.js';
import { isOutside } from './layout.js';
import { present } from './objects.js';
import { type Git, linesOf, unlessGitFailed } from './run.js';
import type { Changes, Destroyed, Inventory } from './types.js';

const [REFLOG, OBJECTS, LFS] = ['the reflog', 'unreachable objects', 'LFS files'];

/** The content of `Destroyed.list`. */
interface Losses {
  objects: string[];
  files: FileEntry[];
  reflogs: { file: FileEntry; lines: string[] }[];
  folders: Entry[];
}

const linesAt = (file: string): string[] => (statsAt(file)?.isFile() ? linesOf(readFileSync(file, 'latin1')) : []);
const linesIn = async ({ content }: FileEntry, blobs: Blobs): Promise<string[]> =>
  linesOf((await blobs.read(content)).toString('latin1'));

const namesAt = (folder: string, recursive = false): string[] =>
  statsAt(folder)?.isDirectory() ? readdirSync(folder, { recursive, encoding: 'utf8' }) : [];

/** For a git folder outside the root, of which a checkpoint holds no copy. */
export function inventoryOf(dir: string): Inventory {
  const objects = join(dir, 'objects');
  const loose = namesAt(objects).flatMap((name) => (name.length === 2 ? namesAt(join(objects, name)) : []));
  const logs = ['HEAD', ...namesAt(join(dir, 'logs/refs/heads'), true).map((name) => `refs/heads/${name}`)];
  const sizes = logs.map((name) => statsAt(join(dir, 'logs', name))).map((log) => (log?.isFile() ? log.size : 0));
  return {
    packs: namesAt(join(objects, 'pack')).flatMap((name) => /^pack-(\w{8})\w+\.pack$/.exec(name)?.[1] ?? []),
    loose: loose.length,
    lfs: namesAt(join(dir, 'lfs/objects'), true).length,
    reflogBytes: sizes.map(Number).reduce((sum, size) => sum + size),
  };
}

function mayBeDestroyed(before: Inventory, after: Inventory, { refs }: Changes): string[] {
  const deletedBranch = refs.some((ref) => ref.name.startsWith('refs/heads/') && ref.after === undefined);
  return [
    ...(after.reflogBytes < before.reflogBytes && !deletedBranch ? [REFLOG] : []),
    ...(after.loose < before.loose || before.packs.some((pack) => !after.packs.includes(pack)) ? [OBJECTS] : []),
    ...(after.lfs < before.lfs ? [LFS] : []),
  ];
}

async function objectsIn(git: Git, name: string, content: BlobRef, blobs: Blobs): Promise<string[]> {
  if (/^objects\/[\da-f]{2}\/[\da-f]+$/.test(name)) return [name.replace(/^objects|\//g, '')];
  if (!/^objects\/pack\/.*\.idx$/.test(name)) return [];
  const listing = await git.pipe(['show-index'], blobs.open(content), text).catch(unlessGitFailed);
  return listing?.match(/(?<=^\d+ )\w+/gm) ?? [];
}

async function lossesOf(root: string, git: Git, changes: Changes, blobs: Blobs): Promise<Losses> {
  const { dir } = changes.repository;
  const sides = await compareFolders(dir, { before: changes.before?.files, after: changes.after?.files }, blobs);
  const losses: Losses = { objects: [], files: [], reflogs: [], folders: [] };
  // The stash is restored as a ref. The log of a deleted ref goes with it, and a fetch may delete a remote's.
  const deleted = new Set(changes.refs.flatMap(({ name, after }) => (after === undefined ? `logs/${name}` : [])));
  const isReflog = (name: string): boolean => /^logs\/(HEAD$|refs\/heads\/)/.test(name) && !deleted.has(name);
  const unlisted: string[][] = [];
  for (const file of sides.before.values()) {
    const name = posix.relative(dir, file.path);
    if (file.kind !== 'file') losses.folders.push(file);
    else if (isReflog(name)) {
      const left = new Set(linesAt(join(root, file.path)));
      const lines = (await linesIn(file, blobs)).filter((line) => !left.has(line));
      if (lines.length > 0) losses.reflogs.push({ file, lines });
    } else if (sides.after.has(file.path)) continue;
    else if (name.startsWith('lfs/objects/')) losses.files.push(file);
    else unlisted.push(await objectsIn(git, name, file.content, blobs));
  }
  // A repack deletes object files too, and keeps their objects.
  const ids = unlisted.flat();
  const kept = new Set(ids.length > 0 ? await present(git, ids) : []);
  return { ...losses, objects: ids.filter((id) => !kept.has(id)) };
}

/** Call it as soon as the call has ended. */
export async function findDestroyed(
  root: string,
  git: Git,
  changes: Changes,
  blobs: Blobs,
): Promise<Destroyed | undefined> {
  const { repository, before, after } = changes;
  if (isOutside(repository.dir)) {
    const parts = before?.inventory && after?.inventory && mayBeDestroyed(before.inventory, after.inventory, changes);
    return parts?.length ? { parts } : undefined;
  }
  const losses = await lossesOf(root, git, changes, blobs);
  const found: Record<string, unknown[]> = { [REFLOG]: losses.reflogs, [OBJECTS]: losses.objects, [LFS]: losses.files };
  const parts = Object.keys(found).filter((part) => found[part]?.length);
  return parts.length > 0 ? { parts, list: await blobs.put(JSON.stringify(losses)) } : undefined;
}

/** Adds the files and reflog entries that are still missing to the restore. Returns the objects that must exist. */
export async function planRecovery(
  root: string,
  list: BlobRef,
  restore: Pair,
  { hashes, blobs }: { hashes: Hashes; blobs: Blobs },
): Promise<string[]> {
  const { objects, files, reflogs, folders } = JSON.parse((await blobs.read(list)).toString()) as Losses;
  const isMissing = ({ path }: Entry): boolean => !statsAt(join(root, path));
  const wanted = files.filter(isMissing);
  for (const { file, lines } of reflogs) {
    const now = new Set(linesAt(join(root, file.path)));
    if (lines.every((line) => now.has(line))) continue;
    const lost = new Set(lines);
    const old = (await linesIn(file, blobs)).filter((line) => lost.has(line) || now.delete(line));
    const merged = [...old, ...[...now].filter((line) => !lost.has(line))];
    wanted.push({ ...file, content: await blobs.put(Buffer.from(`${merged.join('\n')}\n`, 'latin1')) });
    const current = (await scan(root, { paths: [file.path] }, hashes)).tree.get(file.path);
    if (current) restore.after.set(file.path, current);
  }
  const above = new Set(wanted.flatMap(({ path }) => ancestorsOf(path)));
  for (const entry of [...folders.filter((each) => above.has(each.path) && isMissing(each)), ...wanted])
    restore.before.set(entry.path, entry);
  const logged = reflogs.flatMap(({ lines }) => lines.flatMap((line) => line.split(' ', 2)));
  return [...new Set([...objects, ...logged])].filter((id) => /[^0]/.test(id));
}

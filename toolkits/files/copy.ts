// copy: made from the checkpoint of its source, so it holds exactly what a preview showed.
import { z } from 'zod';
import { Refused } from '../../contract/errors.js';
import { formatBytes } from '../../contract/limits.js';
import { plural } from '../../contract/common/text.js';
import type { Tool } from '../../contract/tool.js';
import { type Entry, inOrder, isWithin, listPaths, displayPath, type Tree } from '../shared/tree/entry.js';
import { existing, missingAbove, mustHoldNoReserved } from '../shared/tree/preconditions.js';
import { fileTool, pathInput, type RootContext } from '../shared/tree/operation.js';
import { isReserved } from '../shared/tree/reserved.js';
import { difference } from './text.js';
import { fromAndTo } from './tool.js';
import { contentOf, fileHolding, newDirectories, putting } from './writes.js';

/** As `cp -R` leaves them: with their permissions, but a new time and owner. A link stays a link. */
function copiesOf(before: Tree, from: string, to: string): Entry[] {
  const paths = inOrder(before.keys()).filter((path) => isWithin(path, from));
  const special = paths.filter((path) => before.get(path)?.kind === 'special');
  if (special.length > 0) throw new Refused(`a socket, pipe or device cannot be copied: ${listPaths(special)}`);
  return paths.map((source) => {
    const { mtime: _mtime, owner: _owner, ...entry } = before.get(source) as Entry;
    const [path, mode] = [to + source.slice(from.length), entry.mode & 0o777];
    return entry.kind === 'file' ? fileHolding(entry.content, path, before.get(path), mode) : { ...entry, path, mode };
  });
}

export const copySchemas = {
  input: z.strictObject({
    from: pathInput('What to copy'),
    to: pathInput('The path of the copy, or a directory to put it in'),
    overwrite: z.boolean().default(false).describe('Replace a file that is there already'),
  }),
  output: z.object({ from: z.string(), to: z.string(), files: z.int(), bytes: z.int() }),
};

export const copy = (place: RootContext): Tool =>
  fileTool(place, {
    verb: 'copy',
    description:
      'Copy a file, or a directory with everything in it. If to is a directory, the copy goes into it under the same ' +
      'name. Missing parent directories are made. Can be undone.',
    ...copySchemas,
    paths: (args, find) => fromAndTo(place.root, args, find),
    deep: true,
    planChange({ args, paths: [from = '', to = ''], before, blobs }) {
      const source = existing(before, from, 'file', 'directory');
      if (isWithin(to, from)) throw new Refused(`${displayPath(from)} cannot be copied into or onto itself`);
      const old = before.get(to);
      const replaceable = old?.kind === 'file' && source.kind === 'file';
      if (old && !(replaceable && args.overwrite))
        throw new Refused(
          `${displayPath(to)} exists already; ${replaceable ? 'set overwrite, or ' : ''}choose another name`,
        );

      const copies = copiesOf(before, from, to);
      const files = copies.filter(({ kind }) => kind !== 'directory').length;
      const bytes = copies.reduce((sum, entry) => sum + (entry.kind === 'file' ? entry.content.bytes : 0), 0);
      const entries = [...newDirectories(before, missingAbove(before, to)), ...copies];
      const { after, commit } = putting(before, entries, ({ content }) => blobs.open(content));
      const what = source.kind === 'file' ? displayPath(from) : `${displayPath(from)} and its ${plural(files, 'file')}`;
      const summary = `Copy ${what} ${old ? 'over' : 'to'} ${displayPath(to)}`;
      return {
        after,
        commit(writer, stampOf, seen) {
          const made = copies
            .map(({ path }) => path)
            .filter((path) => isReserved(writer.root, writer.at(path), 'change'));
          mustHoldNoReserved([...seen.reserved, ...made]);
          return commit(writer, stampOf, seen);
        },
        result: { from, to, files, bytes },
        summary,
        undoSummary: old ? `Restore ${displayPath(to)}` : `Remove the copy ${displayPath(to)}`,
        async preview() {
          const content = old && (await contentOf(source, blobs));
          return content ? difference(to, await contentOf(old, blobs), content) : `${summary}, ${formatBytes(bytes)}`;
        },
      };
    },
  });

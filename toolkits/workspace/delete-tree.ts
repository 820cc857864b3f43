// Deletes a directory in one rename, so it is never half gone.
import { renameSync } from 'node:fs';
import { basename, posix } from 'node:path';
import { z } from 'zod';
import { Refused, Unavailable } from '../../contract/errors.js';
import { formatBytes } from '../../contract/limits.js';
import { clip, plural } from '../../contract/common/text.js';
import type { Tool } from '../../contract/tool.js';
import { afterMove, changesBetween, isWithin, listPaths, displayPath, treeOf } from '../shared/tree/entry.js';
import { existing, mustHoldNoReserved, mustNotBeRoot } from '../shared/tree/preconditions.js';
import { fileTool, pathInput, type RootContext } from '../shared/tree/operation.js';
import { scan } from '../shared/tree/scan.js';

export const deleteTree = (place: RootContext): Tool =>
  fileTool(place, {
    verb: 'delete_tree',
    description: 'Delete a directory and everything in it. Can be undone.',
    input: z.strictObject({ path: pathInput('The directory') }),
    output: z.object({ path: z.string(), files: z.int(), bytes: z.int() }),
    paths: ({ path }, find) => [find(path)],
    deep: true,
    planChange({ paths: [path = ''], before }) {
      mustNotBeRoot(path);
      existing(before, path, 'directory');
      const files = [...before.values()].filter((entry) => entry.kind !== 'directory' && isWithin(entry.path, path));
      const special = files.filter(({ kind }) => kind === 'special').map((entry) => entry.path);
      if (special.length > 0)
        throw new Refused(`a socket, pipe or device could not be restored: ${listPaths(special)}`);
      const bytes = files.reduce((sum, entry) => sum + (entry.kind === 'file' ? entry.content.bytes : 0), 0);
      const what = `${displayPath(path)} and its ${plural(files.length, 'file')}`;
      return {
        after: treeOf([...before.values()].filter((entry) => !isWithin(entry.path, path))),
        async commit(writer, stampOf, { tree, reserved }) {
          mustHoldNoReserved(reserved);
          const draft = writer.draftBeside(path);
          writer.commit([[path, stampOf(path)]], () => renameSync(writer.at(path), draft));
          // A file that was saved while the directory was being listed is in no checkpoint.
          const aside = posix.join(posix.dirname(path), basename(draft));
          const taken = await scan(writer.root, { paths: [aside], deep: true }, place.hashes).catch(() => undefined);
          const late = taken && changesBetween(afterMove(tree, path, aside), taken.tree);
          if (late && !late.some((change) => isWithin(change.path, aside))) return;
          writer.retract(draft, path);
          throw new Unavailable(`${displayPath(path)} changed just before it was to be deleted`);
        },
        result: { path, files: files.length, bytes },
        summary: `Delete ${what}`,
        undoSummary: `Restore ${what}`,
        preview: () =>
          clip([`${what}, ${formatBytes(bytes)}:`, ...files.map((entry) => entry.path)].join('\n'), 10_000),
      };
    },
  });

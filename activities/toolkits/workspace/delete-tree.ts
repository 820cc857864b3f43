// Deletes a directory in one rename, so it is never half gone.
import { renameSync } from 'node:fs';
import { z } from 'zod';
import { Refused } from '../../../contract/errors.js';
import { formatBytes } from '../../../contract/limits.js';
import { clip, plural } from '../../../contract/text.js';
import type { Tool } from '../../../contract/tool.js';
import { isWithin, listPaths, spoken, treeOf } from '../tree/entry.js';
import { existing, mustHoldNoReserved, mustNotBeRoot } from '../tree/expect.js';
import { pathInput, type Place, toolOf } from '../tree/operation.js';

export const deleteTree = (place: Place): Tool =>
  toolOf(place, {
    verb: 'delete_tree',
    description: 'Delete a directory and everything in it. Can be undone.',
    input: z.strictObject({ path: pathInput('The directory') }),
    output: z.object({ path: z.string(), files: z.int(), bytes: z.int() }),
    paths: ({ path }) => [path],
    deep: true,
    intend({ paths: [path = ''], before }) {
      mustNotBeRoot(path);
      existing(before, path, 'directory');
      const files = [...before.values()].filter((entry) => entry.kind !== 'directory' && isWithin(entry.path, path));
      const special = files.filter(({ kind }) => kind === 'special').map((entry) => entry.path);
      if (special.length > 0)
        throw new Refused(`a socket, pipe or device could not be restored: ${listPaths(special)}`);
      const bytes = files.reduce((sum, entry) => sum + (entry.kind === 'file' ? entry.content.bytes : 0), 0);
      const what = `${spoken(path)} and its ${plural(files.length, 'file')}`;
      return {
        after: treeOf([...before.values()].filter((entry) => !isWithin(entry.path, path))),
        commit(writer, stampOf, { reserved }) {
          mustHoldNoReserved(reserved);
          writer.commit([[path, stampOf(path)]], () => renameSync(writer.at(path), writer.draftBeside(path)));
        },
        result: { path, files: files.length, bytes },
        summary: `Delete ${what}`,
        undoSummary: `Restore ${what}`,
        preview: () =>
          clip([`${what}, ${formatBytes(bytes)}:`, ...files.map((entry) => entry.path)].join('\n'), 10_000),
      };
    },
  });

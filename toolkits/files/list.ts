import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { jsonBytes } from '../../contract/common/json.js';
import type { Tool } from '../../contract/tool.js';
import { displayPath } from '../shared/tree/entry.js';
import { pathInput, type RootContext } from '../shared/tree/operation.js';
import { isHidden } from '../shared/tree/reserved.js';
import { statsAt } from '../shared/tree/root.js';
import { childOf } from '../shared/tree/scan.js';
import { MAX_RESULT_BYTES, readingTool } from './tool.js';

const listed = z.object({
  path: z.string(),
  kind: z.enum(['file', 'directory', 'symlink', 'special']),
  bytes: z.int().optional(),
});
export type Listed = z.output<typeof listed>;

/** What is directly in the directory, by name, less what is takeback's own. */
export async function* entriesIn(root: string, directory: string): AsyncGenerator<Listed> {
  for (const name of (await readdir(join(root, directory))).sort()) {
    const path = childOf(directory, name);
    const stats = isHidden(join(root, path)) ? undefined : statsAt(join(root, path));
    if (!stats) continue;
    if (stats.isFile()) yield { path, kind: 'file', bytes: Number(stats.size) };
    else yield { path, kind: stats.isDirectory() ? 'directory' : stats.isSymbolicLink() ? 'symlink' : 'special' };
  }
}

export const listSchemas = {
  input: z.strictObject({
    path: pathInput('The directory').default('.'),
    recursive: z.boolean().default(false).describe('Also list the directories beneath it'),
  }),
  output: z.object({ entries: z.array(listed), truncated: z.boolean() }),
};

export const list = (place: RootContext): Tool =>
  readingTool(place, {
    verb: 'list',
    description: 'List a directory, by default the root. If truncated is true, list a directory further down.',
    ...listSchemas,
    kinds: ['directory'],
    async run({ recursive }, { path }) {
      const entries: Listed[] = [];
      let bytes = 0;
      // Level by level, so that a listing that is cut short still shows the top.
      const directories = [path];
      for (const directory of directories) {
        for await (const entry of entriesIn(place.root.path, directory)) {
          bytes += jsonBytes(entry) + 1;
          if (bytes > MAX_RESULT_BYTES) return { entries, truncated: true };
          entries.push(entry);
          if (recursive && entry.kind === 'directory') directories.push(entry.path);
        }
      }
      return { entries, truncated: false };
    },
    summary: ({ path }) => `List the files in ${displayPath(path)}`,
  });

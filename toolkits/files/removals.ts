import { rmdirSync, unlinkSync } from 'node:fs';
import { z } from 'zod';
import type { Tool } from '../../contract/tool.js';
import { displayPath, type Tree } from '../shared/tree/entry.js';
import { fileTool, pathInput, type RootContext } from '../shared/tree/operation.js';
import { existing, mustNotBeRoot } from '../shared/tree/preconditions.js';
import { difference } from './text.js';
import { contentOf } from './writes.js';

const without = (tree: Tree, path: string): Tree => new Map([...tree].filter(([each]) => each !== path));

export const removeSchemas = {
  input: z.strictObject({ path: pathInput('The file') }),
  output: z.object({ path: z.string() }),
};

export const remove = (place: RootContext): Tool =>
  fileTool(place, {
    verb: 'delete',
    description: 'Delete one file. For a symbolic link, delete the link and leave its target. Can be undone.',
    ...removeSchemas,
    paths: ({ path }, find) => [find(path)],
    planChange({ paths: [path = ''], before, blobs }) {
      const old = existing(before, path, 'file', 'symlink');
      const summary = `Delete ${old.kind === 'symlink' ? 'the link ' : ''}${displayPath(path)}`;
      return {
        after: without(before, path),
        commit: (writer, stampOf) => writer.commit([[path, stampOf(path)]], () => unlinkSync(writer.at(path))),
        result: { path },
        summary,
        undoSummary: `Restore ${displayPath(path)}`,
        preview: async () =>
          old.kind === 'file' ? difference(path, await contentOf(old, blobs), Buffer.alloc(0)) : summary,
      };
    },
  });

export const rmdirSchemas = {
  input: z.strictObject({ path: pathInput('The directory') }),
  output: z.object({ path: z.string() }),
};

export const rmdir = (place: RootContext): Tool =>
  fileTool(place, {
    verb: 'rmdir',
    description: 'Remove a directory that is empty. Can be undone.',
    ...rmdirSchemas,
    paths: ({ path }, find) => [find(path)],
    planChange({ paths: [path = ''], before }) {
      mustNotBeRoot(path);
      existing(before, path, 'directory');
      return {
        after: without(before, path),
        commit: (writer, stampOf) => writer.commit([[path, stampOf(path)]], () => rmdirSync(writer.at(path))),
        result: { path },
        summary: `Remove the empty directory ${displayPath(path)}`,
        undoSummary: `Restore the directory ${displayPath(path)}`,
      };
    },
  });

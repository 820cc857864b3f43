import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { messageOf, Refused } from '../../../contract/errors.js';
import { jsonBytes } from '../../../contract/json.js';
import { formatBytes } from '../../../contract/limits.js';
import { defineTool, type Tool } from '../../../contract/tool.js';
import { spoken } from '../tree/entry.js';
import { openFile } from '../tree/hashes.js';
import { pathInput, type Place } from '../tree/operation.js';
import { isHidden } from '../tree/reserved.js';
import { codeOf, type Root, statsAt } from '../tree/root.js';
import { childOf } from '../tree/scan.js';
import { decode, MAX_TEXT_BYTES } from './text.js';

/** What one call returns, as JSON. */
const MAX_RESULT_BYTES = 200 * 1024;

const onError = (error: unknown): Refused | undefined =>
  ['EACCES', 'EPERM', 'ELOOP'].includes(codeOf(error) ?? '') ? new Refused(messageOf(error)) : undefined;

function find(root: Root, given: string, kind: 'file' | 'directory'): { path: string; bytes: number } {
  root.mustExist();
  const path = root.locate(given, { reading: true });
  const stats = statsAt(join(root.path, path));
  if (!stats || stats.isSymbolicLink()) throw new Refused(`${spoken(given)} does not exist`);
  if (!(kind === 'file' ? stats.isFile() : stats.isDirectory())) throw new Refused(`${spoken(given)} is not a ${kind}`);
  return { path, bytes: Number(stats.size) };
}

export const read = ({ root, name, timeout, owner, queue }: Place): Tool =>
  defineTool({
    ...{ name: `${name}.read`, timeout, owner, queue, onError },
    description: 'Read a file. For a long one, give fromLine and lines. For a binary one, set encoding to base64.',
    input: z.strictObject({
      path: pathInput('The file'),
      encoding: z.enum(['utf8', 'base64']).default('utf8').describe('base64 gives the exact bytes of the whole file'),
      fromLine: z.int().positive().default(1).describe('The first line to return, counted from 1'),
      lines: z.int().positive().optional().describe('How many lines to return'),
    }),
    output: z.object({ path: z.string(), content: z.string(), bytes: z.int(), totalLines: z.int().optional() }),
    reversibility: 'read',
    resources: ({ args }) => [root.resource(root.locate(args.path, { reading: true }))],
    async run({ args }) {
      const found = find(root, args.path, 'file');
      const over = (bytes: number, advice = ''): Refused =>
        new Refused(`${spoken(args.path)} is too large: the limit is ${formatBytes(bytes)}${advice}`);
      if (found.bytes > MAX_TEXT_BYTES) throw over(MAX_TEXT_BYTES);
      const handle = await openFile(join(root.path, found.path));
      const bytes = await handle.readFile().finally(() => handle.close());
      if (args.encoding === 'base64') {
        if (bytes.length > MAX_RESULT_BYTES * 0.75) throw over(MAX_RESULT_BYTES * 0.75);
        return { path: found.path, content: bytes.toString('base64'), bytes: bytes.length };
      }
      const text = decode(bytes)?.text;
      if (text === undefined) throw new Refused(`${spoken(args.path)} is not text; read it as base64`);
      const lines = text === '' ? [] : text.split(/(?<=\n)/);
      const content = lines.slice(args.fromLine - 1, args.fromLine - 1 + (args.lines ?? Infinity)).join('');
      if (jsonBytes(content) > MAX_RESULT_BYTES)
        throw over(MAX_RESULT_BYTES, ` a call; ask for fewer of its ${lines.length} lines`);
      return { path: found.path, content, bytes: bytes.length, totalLines: lines.length };
    },
    describe: ({ args }) => `Read ${spoken(args.path)}`,
  });

const listed = z.object({
  path: z.string(),
  kind: z.enum(['file', 'directory', 'symlink', 'special']),
  bytes: z.int().optional(),
});

async function* walk(root: string, top: string, recursive: boolean): AsyncGenerator<z.output<typeof listed>> {
  // Level by level, so that a listing that is cut short still shows the top.
  const directories = [top];
  for (const directory of directories) {
    for (const name of (await readdir(join(root, directory))).sort()) {
      const path = childOf(directory, name);
      const stats = isHidden(join(root, path)) ? undefined : statsAt(join(root, path));
      if (!stats) continue;
      if (stats.isFile()) yield { path, kind: 'file', bytes: Number(stats.size) };
      else yield { path, kind: stats.isDirectory() ? 'directory' : stats.isSymbolicLink() ? 'symlink' : 'special' };
      if (recursive && stats.isDirectory()) directories.push(path);
    }
  }
}

export const list = ({ root, name, timeout, owner, queue }: Place): Tool =>
  defineTool({
    ...{ name: `${name}.list`, timeout, owner, queue, onError },
    description: 'List a directory, by default the root. If truncated is true, list a directory further down.',
    input: z.strictObject({
      path: pathInput('The directory').default('.'),
      recursive: z.boolean().default(false).describe('Also list the directories beneath it'),
    }),
    output: z.object({ entries: z.array(listed), truncated: z.boolean() }),
    reversibility: 'read',
    resources: ({ args }) => [root.resource(root.locate(args.path, { reading: true }))],
    async run({ args }) {
      const entries: z.output<typeof listed>[] = [];
      let bytes = 0;
      for await (const entry of walk(root.path, find(root, args.path, 'directory').path, args.recursive)) {
        bytes += jsonBytes(entry) + 1;
        if (bytes > MAX_RESULT_BYTES) return { entries, truncated: true };
        entries.push(entry);
      }
      return { entries, truncated: false };
    },
    describe: ({ args }) => `List the files in ${spoken(args.path)}`,
  });

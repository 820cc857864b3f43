// The contract of @modelcontextprotocol/server-filesystem.
import { join } from 'node:path';
import { applyPatch } from 'diff';
import { Refused } from '../../../../contract/errors.js';
import { clip, plural } from '../../../../contract/common/text.js';
import type { HookContext, Tool } from '../../../../contract/tool.js';
import { difference } from '../../../files/text.js';
import { contentOf } from '../../../files/writes.js';
import { afterMove, type Entry, displayPath } from '../../../shared/tree/entry.js';
import { existing, missingAbove } from '../../../shared/tree/preconditions.js';
import { refOf } from '../../../shared/tree/hashes.js';
import { reserveProcess } from '../../../shared/tree/reserved.js';
import type { Contract, Overlay, Upstream } from '../../contract.js';
import { Allowed } from './allowed.js';
import { type FileWrite, fileWrite } from './write.js';
import { applicable, type ToolRule, read } from '../server.js';

type Args = HookContext<{ path: string; paths: string[]; dryRun?: boolean }>;

const fileOf = (path: string, bytes: Buffer, old?: Entry): Entry => ({
  path,
  kind: 'file',
  content: refOf(bytes),
  mode: old ? old.mode & 0o777 : 0o666 & ~process.umask(),
});

const writeFile: FileWrite = {
  name: 'write_file',
  pathArguments: ['path'],
  planChange({ args, before, tree, blobs }) {
    const [path = ''] = before.paths;
    const old = tree.has(path) ? existing(tree, path, 'file') : undefined;
    const bytes = Buffer.from((args as { content: string }).content);
    return {
      written: [fileOf(path, bytes, old)],
      content: bytes,
      answer: `Successfully wrote to ${join(before.root, path)}`,
      summary: `${old ? 'Overwrite' : 'Create'} ${displayPath(path)}`,
      undoSummary: `${old ? 'Restore' : 'Remove'} ${displayPath(path)}`,
      preview: async () => difference(path, await contentOf(old, blobs), bytes),
    };
  },
};

/** The server matches loosely, so its own dry run says what the edit will write. */
const editFile: FileWrite = {
  name: 'edit_file',
  pathArguments: ['path'],
  hasDryRun: true,
  async planChange({ before: { paths, rehearsal }, tree, blobs }) {
    const [path = ''] = paths;
    const old = existing(tree, path, 'file');
    if (!rehearsal || rehearsal.failed) throw new Refused(rehearsal?.text ?? 'the edit could not be tried first');
    const original = (await blobs.read(old.content)).toString().replaceAll('\r\n', '\n');
    const patch = rehearsal.text.replace(/^`+diff\n/, '').replace(/`+\n*$/, '');
    const edited = applyPatch(original, patch, { autoConvertLineEndings: false });
    if (edited === false)
      throw new Refused(`the dry run does not fit ${displayPath(path)}; read the file and try again`);
    return {
      written: [fileOf(path, Buffer.from(edited), old)],
      content: Buffer.from(edited),
      answer: rehearsal.text,
      summary: `Edit ${displayPath(path)}`,
      undoSummary: `Restore ${displayPath(path)}`,
      preview: () => Promise.resolve(clip(patch, 10_000)),
    };
  },
};

const createDirectory: FileWrite = {
  name: 'create_directory',
  pathArguments: ['path'],
  planChange({ before, tree }) {
    const [path = ''] = before.paths;
    const old = tree.has(path) ? existing(tree, path, 'directory') : undefined;
    const made = old ? [] : [...missingAbove(tree, path), path];
    return {
      written: made.map((each) => ({ path: each, kind: 'directory', mode: 0o777 & ~process.umask() })),
      answer: `Successfully created directory ${join(before.root, path)}`,
      summary: `Make the directory ${displayPath(path)}`,
      undoSummary: old
        ? `Leave ${displayPath(path)}, which was there already`
        : `Remove the directory ${displayPath(made[0] ?? path)}`,
    };
  },
};

const moveFile: FileWrite = {
  name: 'move_file',
  pathArguments: ['source', 'destination'],
  planChange({ before, tree }) {
    const [from = '', to = ''] = before.paths;
    existing(tree, from, 'file', 'directory');
    // Some versions of the server would replace it.
    if (tree.has(to)) throw new Refused(`${displayPath(to)} exists already`);
    return {
      after: afterMove(tree, from, to),
      answer: `Successfully moved ${join(before.root, from)} to ${join(before.root, to)}`,
      summary: `Move ${displayPath(from)} to ${displayPath(to)}`,
      undoSummary: `Move ${displayPath(to)} back to ${displayPath(from)}`,
    };
  },
};

function reading(what: string, ...takes: string[]): ToolRule {
  return [
    ['path', ...takes],
    { reversibility: 'read', describe: ({ args }: Args) => `${what} ${displayPath(args.path)}` },
  ];
}

const READS: Record<string, ToolRule> = {
  read_file: reading('Read', 'head', 'tail'),
  read_text_file: reading('Read', 'head', 'tail'),
  read_media_file: reading('Read'),
  list_directory: reading('List'),
  list_directory_with_sizes: reading('List', 'sortBy'),
  directory_tree: reading('List everything in', 'excludePatterns'),
  search_files: reading('Search for files in', 'pattern', 'excludePatterns'),
  get_file_info: reading('Read the details of'),
  read_multiple_files: [
    ['paths'],
    { reversibility: 'read', describe: ({ args }: Args) => `Read ${plural(args.paths.length, 'file')}` },
  ],
  list_allowed_directories: [[], { reversibility: 'read', describe: () => 'List the allowed directories' }],
};

/** A dry run is a read: it takes no lock and no checkpoint. */
function withDryRun(upstream: Upstream, edit: Partial<Tool>): Partial<Tool> {
  const unlessDry =
    <Context extends HookContext, Answer>(
      hook: ((context: Context) => Answer) | undefined,
      dry: (context: Args) => Answer,
    ) =>
    (context: Context): Answer =>
      (context as Args).args.dryRun === true || !hook ? dry(context) : hook(context);
  const summary = ({ args }: Args): string => `Preview an edit of ${displayPath(args.path)}`;
  return {
    ...edit,
    reversibility: ({ args }: Args) => (args.dryRun === true ? 'read' : 'compensable'),
    resources: unlessDry(edit.resources as (context: HookContext) => Promise<string[]> | string[], () => []),
    snapshot: unlessDry(edit.snapshot, () => ({ digest: 'dry run' })),
    run: unlessDry(edit.run, ({ args, signal }) => read(upstream, 'edit_file', args, signal)),
    lookup: unlessDry(edit.lookup, () => null),
    describe: unlessDry(edit.describe, summary),
    describeUndo: unlessDry(edit.describeUndo, () => 'Nothing was changed'),
    preview: unlessDry(edit.preview, summary),
  };
}

/** Every tool that takes a path is kept from reserved ones, also one that this contract does not know. */
function screened({ tools }: Upstream, allowed: Allowed, overlays: Record<string, Overlay>): Record<string, Overlay> {
  const screen: Overlay['screen'] = ({ path, paths, source, destination }, asking) => {
    const given = [path, paths, source, destination].flat().filter((each) => typeof each === 'string');
    return given.length > 0 ? allowed.objectionToReading(given, asking) : undefined;
  };
  return Object.fromEntries(tools.map(({ name }) => [name, { ...overlays[name], screen }]));
}

export const filesystem: Contract = async (upstream) => {
  reserveProcess();
  const allowed = new Allowed(upstream);
  return screened(upstream, allowed, await overlaysOf(upstream, allowed));
};

async function overlaysOf(upstream: Upstream, allowed: Allowed): Promise<Record<string, Overlay>> {
  // Files that cannot be seen from here cannot be restored, so their writes stay irreversible.
  for (const directory of await allowed.list())
    if (!(await allowed.isShared(directory))) return applicable(upstream, READS);
  const undoable = (operation: FileWrite): Partial<Tool> => fileWrite(upstream, allowed, operation);
  return applicable(upstream, {
    ...READS,
    write_file: [['path', 'content'], undoable(writeFile)],
    edit_file: [['path', 'edits', 'oldText', 'newText', 'dryRun'], withDryRun(upstream, undoable(editFile))],
    create_directory: [['path'], undoable(createDirectory)],
    move_file: [['source', 'destination'], undoable(moveFile)],
  });
}

import { join } from 'node:path';
import ignoring from 'ignore';
import { z } from 'zod';
import { cacheDirectory } from '../../platform/environment/cache.js';
import { shortHash } from '../../contract/common/hash.js';
import { reserve } from '../../platform/project/reserved.js';
import type { Schema, Tool, TypedTool } from '../../contract/tool.js';
import type { Taking } from '../../contract/typed/toolkit.js';
import { checkOptions, hook, supplied, unchecked } from '../shared/options.js';
import { withTarget } from '../shared/targets.js';
import { Hashes } from '../shared/tree/hashes.js';
import { aPath, type RootOptions, rootOptions } from '../shared/tree/options.js';
import { reserveProcess } from '../shared/tree/reserved.js';
import { Root } from '../shared/tree/root.js';
import { type Checkpoint, type Checkpoints, checkpointsOf } from './checkpoints.js';
import { command, type CommandOptions } from './command.js';
import { deleteTree } from './delete-tree.js';
import { Receipts } from './receipts.js';
import type { Finished } from './spawn.js';
import { SUPPLIED, type WorkspaceTool, wrap } from './wrap.js';

export type { Checkpoint, Checkpoints, CommandOptions, Finished, WorkspaceTool };

export interface WorkspaceOptions extends RootOptions {
  /** Lines of a `.gitignore`. What they match is neither checkpointed nor restored. */
  ignore?: string[];
  /** Where file hashes and receipts are kept. The default is under the user's cache folder. */
  cacheDir?: string | URL;
  /** @internal Leaves out more than `ignore` does. Its answer may differ from one checkpoint to the next. */
  skip?: (path: string, isDirectory: boolean) => boolean;
  /** @internal Adds to the checkpoints that `tool` takes. */
  extend?: (files: Checkpoints) => Checkpoints;
}

export interface Workspace<Prefix extends string = string> {
  /** Makes a tool of your own operation. Its undo takes back what the operation changed under the root. */
  tool: <Input extends Schema | undefined = undefined, Name extends string = string, Result = unknown>(
    operation: WorkspaceTool<Input, Result> & { name: Name },
  ) => TypedTool<NoInfer<Name>, Input, Result>;
  deleteTree: (
    options?: Pick<Tool, 'confirm'>,
  ) => Taking<`${Prefix}.delete_tree`, { path: string }, { path: string; files: number; bytes: number }>;
  command: <Name extends string = `${Prefix}.run`>(
    options: CommandOptions & { name?: Name },
  ) => Taking<NoInfer<Name>, { argv: string[]; cwd?: string }, Finished>;
  /** The hooks that `tool` is made of, for a contract of your own. */
  checkpoints: Checkpoints;
}

/** Tools whose undo comes from a checkpoint of the tree under `root`. */
export function workspace<Prefix extends string = 'workspace'>(
  options: WorkspaceOptions & { name?: Prefix },
): Workspace<NoInfer<Prefix>>;
export function workspace(options: WorkspaceOptions): unknown {
  const shape = {
    ...rootOptions,
    ignore: z.array(z.string()).optional(),
    cacheDir: aPath.optional(),
    skip: hook.optional(),
    extend: hook.optional(),
  };
  checkOptions('workspace()', z.strictObject(shape), options);
  const { root: given, name = 'workspace', timeout = '5m', ignore = [], cacheDir, skip, extend, ...rest } = options;
  const [root, cache] = [new Root(given), new Root(cacheDir ?? join(cacheDirectory(), 'workspaces')).path];
  reserveProcess();
  reserve('folder', cache);
  const home = root.path;
  const hashes = new Hashes(join(cache, `hashes-${shortHash(home)}`));
  const receipts = new Receipts(join(cache, 'receipts'));
  const place = { ...rest, root, name, timeout, hashes, unchecked: ignore.length > 0 ? 'ignored paths' : undefined };

  const patterns = ignoring({ ignorecase: false, allowRelativePaths: true }).add(ignore);
  const files = checkpointsOf(
    place,
    (path, isDirectory) =>
      skip?.(path, isDirectory) === true || (ignore.length > 0 && patterns.ignores(isDirectory ? `${path}/` : path)),
  );
  const checkpoints = extend?.(files) ?? files;

  const targeted = (made: Tool): Tool => withTarget(home, [made])[0] as Tool;

  function tool(operation: WorkspaceTool): Tool {
    const checked = {
      ...Object.fromEntries(SUPPLIED.map((field) => [field, supplied])),
      run: hook,
      reversibility: z.enum(['staged', 'compensable']).optional(),
    };
    checkOptions('tool()', z.looseObject(checked), operation);
    return targeted(wrap(place, checkpoints, receipts, operation));
  }

  return {
    tool,
    deleteTree(more?: Pick<Tool, 'confirm'>) {
      checkOptions('deleteTree()', z.strictObject({ confirm: unchecked }), more);
      return targeted({ ...deleteTree(place), ...more });
    },
    command: (more: CommandOptions) => targeted(command(place, tool, more)),
    checkpoints,
  };
}

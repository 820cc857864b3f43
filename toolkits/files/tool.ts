// What the file tools share: the paths of a move or a copy, and the hooks of a tool that only reads.
import { basename, join } from 'node:path';
import type { z } from 'zod';
import { messageOf, Refused } from '../../contract/errors.js';
import type { HookContext, Tool } from '../../contract/tool.js';
import { displayPath } from '../shared/tree/entry.js';
import type { Find, RootContext } from '../shared/tree/operation.js';
import { codeOf, type Root, statsAt } from '../shared/tree/root.js';
import { findPath } from '../shared/tree/typed-path.js';

/** What one call returns, as JSON. */
export const MAX_RESULT_BYTES = 200 * 1024;

/** As with `mv` and `cp`, a `to` that is a directory means the same name inside it. */
export function fromAndTo(
  root: Root,
  args: { from: string; to: string },
  find: Find,
  { renaming = false } = {},
): string[] {
  const from = find(args.from);
  const to = find(args.to, { renaming: renaming ? from : undefined });
  const isDirectory = (path: string): boolean => statsAt(join(root.path, root.locate(path)))?.isDirectory() === true;
  const isInto = (to !== from && isDirectory(to)) || (/[\\/]$/.test(args.to) && !isDirectory(from));
  return [from, isInto ? find(`./${join(to, basename(from))}`) : to];
}

interface Reading<Input extends z.ZodType<{ path: string }>> {
  verb: string;
  description: string;
  input: Input;
  output: z.ZodType;
  /** What may be at `args.path`. */
  kinds: ('file' | 'directory')[];
  run: (args: z.output<Input>, found: { path: string; bytes: number }, context: HookContext) => Promise<unknown>;
  summary: (args: z.output<Input>) => string;
}

export function readingTool<Input extends z.ZodType<{ path: string }>>(
  place: RootContext,
  reading: Reading<Input>,
): Tool {
  const { root, name, timeout, owner, queue } = place;
  const { verb, description, input, output, kinds } = reading;
  const argsOf = ({ args }: HookContext): z.output<Input> => args as z.output<Input>;
  const pathOf = (context: HookContext): string => findPath(root, argsOf(context).path, { reading: true });
  return {
    ...{ name: `${name}.${verb}`, description, input, output, timeout, owner, queue },
    reversibility: 'read',
    resources: (context) => [root.resource(pathOf(context))],
    run(context) {
      root.mustExist();
      const [args, path] = [argsOf(context), pathOf(context)];
      const stats = statsAt(join(root.path, path));
      if (!stats || stats.isSymbolicLink()) throw new Refused(`${displayPath(args.path)} does not exist`);
      if (!kinds.some((kind) => (kind === 'file' ? stats.isFile() : stats.isDirectory())))
        throw new Refused(`${displayPath(args.path)} is not a ${kinds.join(' or a ')}`);
      return reading.run(args, { path, bytes: Number(stats.size) }, context);
    },
    onError: (error) => (isForbidden(error) ? new Refused(messageOf(error)) : undefined),
    describe: (context) => reading.summary(argsOf(context)),
  };
}

export const isForbidden = (error: unknown): boolean => ['EACCES', 'EPERM', 'ELOOP'].includes(codeOf(error) ?? '');

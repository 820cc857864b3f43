// What the file tools share: how their paths are found.
import { basename, join } from 'node:path';
import type { z } from 'zod';
import { messageOf, Refused } from '../../contract/errors.js';
import type { HookContext, Tool } from '../../contract/tool.js';
import { spoken } from '../tree/entry.js';
import { type Place, toolOf } from '../tree/operation.js';
import { codeOf, type Root, statsAt } from '../tree/root.js';
import { type Finding, findPath } from '../tree/typed-path.js';

/** What one call returns, as JSON. */
export const MAX_RESULT_BYTES = 200 * 1024;

type Find = (given: string, finding?: Finding) => string;

type Change<Input extends z.ZodType> = Omit<Parameters<typeof toolOf<Input>>[1], 'paths'> & {
  paths: (args: z.output<Input>, find: Find) => string[];
};

/**
 * A tool that changes files. A mistyped path is refused by `resources`, which runs only before the call. A snapshot is
 * also taken for the undo, and must not fail because the call has since made or removed a similar name.
 */
export function fileTool<Input extends z.ZodType>(place: Place, change: Change<Input>): Tool {
  const strictly: Find = (given, finding) => findPath(place.root, given, finding);
  const leniently: Find = (given, finding) => {
    try {
      return strictly(given, finding);
    } catch (error) {
      if (error instanceof Refused) return given;
      throw error;
    }
  };
  const using = (find: Find): Tool => toolOf(place, { ...change, paths: (args) => change.paths(args, find) });
  return { ...using(leniently), resources: using(strictly).resources };
}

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

export function readingTool<Input extends z.ZodType<{ path: string }>>(place: Place, reading: Reading<Input>): Tool {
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
      if (!stats || stats.isSymbolicLink()) throw new Refused(`${spoken(args.path)} does not exist`);
      if (!kinds.some((kind) => (kind === 'file' ? stats.isFile() : stats.isDirectory())))
        throw new Refused(`${spoken(args.path)} is not a ${kinds.join(' or a ')}`);
      return reading.run(args, { path, bytes: Number(stats.size) }, context);
    },
    onError: (error) => (isForbidden(error) ? new Refused(messageOf(error)) : undefined),
    describe: (context) => reading.summary(argsOf(context)),
  };
}

export const isForbidden = (error: unknown): boolean => ['EACCES', 'EPERM', 'ELOOP'].includes(codeOf(error) ?? '');

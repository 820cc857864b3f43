// Runs an allowed program in the workspace, with no shell.
import { join, resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { z } from 'zod';
import { Refused, TakebackError } from '../../contract/errors.js';
import { clip, oneLine, shellWord } from '../../contract/common/text.js';
import type { HookContext, Tool } from '../../contract/tool.js';
import { checkOptions, unchecked } from '../shared/options.js';
import { displayPath } from '../shared/tree/entry.js';
import { pathInput, type RootContext } from '../shared/tree/operation.js';
import { isReserved } from '../shared/tree/reserved.js';
import { follow, RESERVED, statsAt } from '../shared/tree/root.js';
import { findPath } from '../shared/tree/typed-path.js';
import { protectReserved } from './protect.js';
import { type Finished, runProgram } from './spawn.js';
import { withEarlierDeadline, type WorkspaceTool } from './wrap.js';

export interface CommandOptions extends Pick<WorkspaceTool, 'confirm' | 'timeout' | 'description'> {
  /** Each is a program, or a program and its first arguments, such as `['npm', 'test']`. */
  allow: (string | string[])[];
  /**
   * `irreversible`, the default, needs an approval and has no undo. With `compensable`, you promise that these commands
   * change nothing that matters outside the checkpointed tree.
   */
  reversibility?: 'irreversible' | 'compensable';
  /** The whole name of the tool. */
  name?: string;
  /** Added to the few variables that a command inherits. */
  env?: Record<string, string>;
  /** The exit codes that count as success. The default is 0 alone. */
  exitCodes?: number[];
}

/** The rest of the worker's environment may hold credentials. */
const INHERITED = ['PATH', 'HOME', 'USER', 'LANG', 'LC_ALL', 'TMPDIR', 'TZ'];

const word = z.string().regex(/^[^\0]*$/);
const input = z.strictObject({
  argv: z.array(word).min(1).describe('The program and its arguments. There is no shell, so no pipes or globs'),
  cwd: pathInput('The directory to run it in').default('.'),
});
type Call = HookContext<z.output<typeof input>>;

type Ran = Finished & { objection?: string };

const lineOf = (argv: string[]): string => argv.map(shellWord).join(' ');

/** A reply quotes at most 300 characters of a reason. The result has far more of each stream. */
const REASON_ROOM = 240;

/** The end of each stream: a test runner names what failed on one, and often warns on the other. */
function endsOf({ stdout, stderr }: Finished): string {
  const [out = '', err = ''] = [stdout, stderr].map((stream) => oneLine(stripVTControlCharacters(stream).trim()));
  const endOf = (text: string, other: string): string => {
    const room = REASON_ROOM - Math.min(other.length, REASON_ROOM / 2);
    return text.length > room ? `…${text.slice(-room).replace(/^\p{Cs}/u, '')}` : text;
  };
  if (out && err) return `. stdout: ${endOf(out, err)}; stderr: ${endOf(err, out)}`;
  return out || err ? `: ${endOf(out || err, '')}` : '';
}

/** Whether the word, or the value of `--flag=value`, is the path of something reserved. */
function namesReserved(word: string, root: string, cwd: string): boolean {
  return [word, word.slice(word.indexOf('=') + 1)].some((path) => {
    try {
      return isReserved(root, follow(resolve(root, cwd, path)), 'read');
    } catch {
      // The word is not a valid path.
      return false;
    }
  });
}

export function command(place: RootContext, wrap: (tool: WorkspaceTool) => Tool, options: CommandOptions): Tool {
  const shape = {
    allow: z.array(z.union([word.min(1), z.array(word).min(1)])).min(1),
    reversibility: z.enum(['irreversible', 'compensable']).optional(),
    env: z.record(word, word).optional(),
    exitCodes: z.array(z.int()).optional(),
    ...{ name: unchecked, description: unchecked, confirm: unchecked, timeout: unchecked },
  };
  checkOptions('command()', z.strictObject(shape), options);
  if (process.platform === 'win32')
    throw new TakebackError('invalid-config', 'command() needs process groups, which Windows lacks. Use WSL.');
  const { root, name, timeout, owner, queue } = place;
  const { allow, reversibility = 'irreversible', env, exitCodes = [0], ...given } = options;
  const prefixes = allow.map((each) => [each].flat());
  const allowed = prefixes.map(lineOf).join('; ');

  /** The directory to run in, if the call is allowed. */
  function checkCall({ args: { argv, cwd } }: Call): string {
    const fitting = prefixes.filter((prefix) => prefix.every((each, index) => argv[index] === each));
    if (fitting.length === 0)
      throw new Refused(`${displayPath(lineOf(argv))} is not allowed; a command must start with one of: ${allowed}`);
    const path = findPath(root, cwd, { reading: true });
    if (!statsAt(join(root.path, path))?.isDirectory()) throw new Refused(`${displayPath(cwd)} is not a directory`);
    const chosen = argv.slice(Math.max(...fitting.map(({ length }) => length)));
    const reserved = chosen.find((each) => namesReserved(each, root.path, path));
    if (reserved !== undefined) throw new Refused(`${displayPath(reserved)} ${RESERVED}`);
    return path;
  }

  function run(call: Call): Promise<Finished> {
    const inherited = Object.fromEntries(INHERITED.map((variable) => [variable, process.env[variable]]));
    return runProgram(call.args.argv, { cwd: join(root.path, checkCall(call)), env: { ...inherited, ...env } }, call);
  }

  async function runIrreversible(call: Call): Promise<Ran> {
    const putBack = await protectReserved(root.path, call);
    const finished = await run(withEarlierDeadline(call));
    const objection = await putBack();
    return objection ? { ...finished, objection } : finished;
  }

  const undoable = reversibility === 'compensable';
  const tool = {
    ...{ name: `${name}.run`, timeout, owner, queue },
    description:
      `Run a command in the workspace. It must start with one of: ${allowed}. ` +
      (undoable ? 'Its changes to files can be undone.' : 'It needs approval, and cannot be undone.'),
    input: input as never,
    output: z.object({ exitCode: z.int().nullable(), stdout: z.string(), stderr: z.string() }),
    // Its process group is killed at the deadline, whatever has become of the worker.
    settleWithin: '2s',
    describe(call: Call) {
      const path = checkCall(call);
      return `Run ${clip(oneLine(lineOf(call.args.argv)), 110)}${path === '.' ? '' : ` in ${displayPath(path)}`}`;
    },
    preview: (call: Call) => ({ argv: call.args.argv, cwd: join(root.path, checkCall(call)) }),
    postconditions: {
      succeeded({ result }: { result: Ran | null }) {
        if (result?.objection) return result.objection;
        if (!result || (result.exitCode !== null && exitCodes.includes(result.exitCode))) return undefined;
        const ending = result.exitCode === null ? 'it was killed' : `it exited with code ${result.exitCode}`;
        return `${ending}${endsOf(result)}`;
      },
    },
    ...given,
  };
  if (undoable) return wrap({ ...tool, run });
  return { ...tool, reversibility, resources: () => [root.resource('.')], run: runIrreversible };
}

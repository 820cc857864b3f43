import { readFileSync } from 'node:fs';
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { TakebackError } from '../contract/errors.js';
import { RESOLUTIONS, STATUSES } from '../contract/ledger.js';
import { EXIT } from './exit.js';
import { print, printJson } from './output.js';

/** A command's file. It is given the parsed flags, then the operands, and returns the exit code. */
type Load = () => Promise<{ default: (options: never, operand: never, operands: never) => number | Promise<number> }>;

const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')) as {
  version: string;
};

const wholeNumber = (most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from 1 to ${most}.`);
};

const limit = (): Option =>
  new Option('--limit <count>', 'the most to show').argParser(wholeNumber(10_000)).default(50);

/** The words that stand in a printed command for what a person must fill in. */
const PLACEHOLDERS = { by: 'NAME', reason: 'TEXT', result: 'JSON' };

function refusePlaceholders(options: Record<string, unknown>): void {
  const left = Object.entries(PLACEHOLDERS).filter(([flag, word]) => options[flag] === word);
  if (left.length === 0) return;
  const flags = left.map(([flag, word]) => `--${flag} ${word}`).join(' and ');
  throw new TakebackError('usage', `Replace the placeholder in ${flags}. Nothing was decided.`);
}

type Add = (usage: string, description: string, load: Load) => Command;

function addRunning(add: Add): void {
  add('init [command...]', 'write a config and sample plans here', () => import('./commands/init-mcp.js')).option(
    '--mcp',
    'draft a contract for the MCP server after --',
  );
  add('demo', 'watch one plan complete and another be undone', () => import('./commands/demo.js'));
  add('run <plan>', 'run a plan from a file, or from stdin with -', () => import('./commands/run.js'))
    .option('--id <id>', "the saga's id, in place of the plan's")
    .option('--agent <name>', 'the agent that made the plan')
    .option('--user <name>', 'the end user that it acts for')
    .option('--context <json>', 'a JSON object that every hook is given')
    .option('--wait', 'at a gate or when stuck, wait for a decision made elsewhere');
  add('check <plan>', 'check a plan and run nothing', () => import('./commands/check.js'));
  add('tools [name]', "each tool's contract, and what it cannot guarantee", () => import('./commands/tools.js'));
  add(
    'drill <plan>',
    "in staging: run a plan under faults, and test its tools' undos",
    () => import('./commands/drill.js'),
  )
    .option('--agent <name>', 'the agent that the hooks are told of')
    .option('--user <name>', 'the end user that it acts for')
    .option('--context <json>', 'a JSON object that every hook is given')
    .option('--lag <duration>', 'how long a request may take to land and show in lookup (default: 5s)');
  add('dev', 'run a server, a worker and the Temporal UI until Ctrl-C', () => import('./commands/dev.js'))
    .option('--port <port>', "the embedded server's port", wholeNumber(65_535))
    .option('--ui-port <port>', "the Temporal UI's port", wholeNumber(65_535));
  add('worker', 'run a worker until Ctrl-C or SIGTERM', () => import('./commands/worker.js')).option(
    '--queue <name>',
    'serve only this task queue; may be repeated',
    (name: string, earlier: string[] = []) => [...earlier, name],
  );
  add('serve', 'run the HTTP API and a worker until Ctrl-C', () => import('./commands/serve.js'))
    .option('--port <port>', "the API's port (default: 7244)", wholeNumber(65_535))
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .option(
      '--origin <origin>',
      'let pages of this origin call it; may be repeated',
      (origin: string, earlier: string[] = []) => [...earlier, origin],
    )
    .option('--max-body <bytes>', 'the largest request body (default: 1 MiB)', wholeNumber(2 ** 27));
  add('token', 'mint a token for the HTTP API', () => import('./commands/token.js'))
    .requiredOption('--agent <name>', 'the agent that it names')
    .option('--user <name>', 'the end user that it acts for')
    .option('--context <json>', 'a JSON object that every hook is given')
    .option('--saga <id>', 'the only saga that it reaches')
    .option('--expires-in <duration>', 'such as 15m or 30d (default: never)')
    .option('--confirm', "a token that only gives the end user's answers; never give it to the agent");
  add(
    'mcp [command...]',
    "serve the config's tools over MCP, or wrap the server after --",
    () => import('./commands/mcp.js'),
  )
    .option('--contract <file>', 'the contract for the server after --')
    .option('--id <id>', "the live saga's id (default: one that stays the same for this server)")
    .option('--agent <name>', 'the agent that the ledger names (default: mcp)')
    .option('--user <name>', 'the end user that it acts for')
    .option('--http', 'serve streamable HTTP in place of stdio')
    .option('--host <address>', 'where to listen (default: 127.0.0.1)')
    .option('--port <port>', 'the port (default: 7280)', wholeNumber(65_535))
    .option(
      '--allow-host <name>',
      'another name that Host and Origin may have; may be repeated',
      (name: string, earlier: string[] = []) => [...earlier, name],
    );
  add('doctor', 'check the set-up, and say what to fix', () => import('./commands/doctor.js'));
  add('blobs', 'say what the blob store holds', () => import('./commands/blobs.js')).option(
    '--collect',
    'delete the blobs that no saga needs',
  );
}

function addDeciding(add: Add): void {
  add('inbox', 'list the gates that wait for a decision', () => import('./commands/inbox.js'))
    .option('--agent <name>', 'only those of this agent')
    .addOption(limit());
  add('approve <id>', 'let a gated step go ahead', () => import('./commands/approve.js'))
    .option('--gate <code>', 'the gate that you have seen')
    .option('--by <name>', 'who approves')
    .option('--reason <text>', 'why');
  add('reject <id>', 'refuse a gated step', () => import('./commands/reject.js'))
    .option('--gate <code>', 'the gate that you have seen')
    .option('--by <name>', 'who rejects')
    .option('--reason <text>', 'why');
  add('cancel <id>', 'stop a saga and unwind it', () => import('./commands/cancel.js'))
    .option('--by <name>', 'who cancels (default: your user name)')
    .option('--reason <text>', 'why');
}

function addRepairing(add: Add): void {
  add('list', 'list sagas', () => import('./commands/list.js'))
    .addOption(new Option('--status <status>', 'only those with this status').choices(STATUSES))
    .option('--agent <name>', 'only those of this agent')
    .option('--tool <name>', 'only those that use this tool')
    .addOption(limit());
  add('show <id>', "print a saga's ledger", () => import('./commands/show.js'))
    .option('--attempts', 'list the attempts of every step')
    .option('--whole', "print every step's arguments, snapshots and result in full");
  add('stuck', 'list the sagas that need repair', () => import('./commands/stuck.js'))
    .option('--agent <name>', 'only those of this agent')
    .addOption(limit());
  add('retry <id>', 'try a stuck step again', () => import('./commands/retry.js'))
    .option('--step <step>', 'the stuck step that you have seen')
    .option('--by <name>', 'who retries (default: your user name)')
    .option('--reason <text>', 'why');
  add('resolve <id>', 'say what is true of a stuck step', () => import('./commands/resolve.js'))
    .addOption(new Option('--as <fact>', 'what you found, or chose').choices(RESOLUTIONS).makeOptionMandatory())
    .option('--step <step>', 'the stuck step that you have seen')
    .option('--result <json>', 'with --as happened: what the call would have returned')
    .option('--by <name>', 'who says so')
    .option('--reason <text>', 'how you know');
  add('undo <id>', 'undo what a saga did, also after it has ended', () => import('./commands/undo.js'))
    .option('--dry-run', 'say what would be undone, and change nothing')
    .option('--to <step>', 'undo back to this step, including it')
    .option('--force', 'write over a conflict, or try past an undo window')
    .addOption(new Option('--step <step>', 'the stuck step that you have seen').conflicts('dryRun'))
    .option('--by <name>', 'who undoes (default: your user name)')
    .option('--reason <text>', 'why');
}

/** Runs the command that `args` name, and returns its exit code. Only that command's code is loaded. */
export async function runProgram(args: string[]): Promise<number> {
  let code: number = EXIT.ok;
  let text = '';
  const collect = (more: string): void => void (text += more);
  const program = new Command('takeback')
    .description('Undo for AI agents: runs a plan as a saga on Temporal.')
    .option('--config <file>', 'the config file (default: the nearest takeback.config.ts, .js or .mjs)')
    .option('--json', 'print one JSON document on stdout, and nothing else')
    .version(version)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: collect, writeErr: collect, outputError: () => undefined })
    .exitOverride();
  let topic = 'takeback';
  program.hook('preSubcommand', (_program, command) => void (topic = `takeback ${command.name()}`));

  const group = (heading: string): Add => {
    return (usage, description, load) => {
      const command = program.command(usage).description(description).helpGroup(heading);
      return command.action(async () => {
        const options = command.optsWithGlobals<{ config?: string }>();
        refusePlaceholders(options);
        const [{ default: run }, { carryConfig }] = await Promise.all([load(), import('./render/command.js')]);
        carryConfig(options.config);
        code = await run(options as never, command.args[0] as never, command.args as never);
      });
    };
  };
  addRunning(group('Running:'));
  addDeciding(group('Deciding:'));
  addRepairing(group('Repairing:'));

  try {
    await program.parseAsync(args.length > 0 ? args : ['--help'], { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode !== 0) {
      const problem =
        error.code === 'commander.help' ? 'name a command that takeback has' : error.message.replace(/^error: /, '');
      throw new TakebackError('usage', `${problem}\nSee: ${topic} --help`);
    }
    print(text.trimEnd());
    printJson(error.code === 'commander.version' ? { version } : { help: text });
  }
  return code;
}

import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { TakebackError } from '../../contract/errors.js';
import { EXIT } from './exit.js';
import { print, printJson } from './output.js';
import { addContaining } from './usage/containing.js';
import { addDeciding } from './usage/deciding.js';
import { type Add, credentialFile } from './usage/flags.js';
import { addRepairing } from './usage/repairing.js';
import { addRunning } from './usage/running.js';

const { version } = JSON.parse(readFileSync(new URL('../../../package.json', import.meta.url), 'utf8')) as {
  version: string;
};

/** The words that stand in a printed command for what a person must fill in. */
const PLACEHOLDERS = { by: 'NAME', reason: 'TEXT', result: 'JSON', refused: 'TEXT', credential: 'FILE' };

function refusePlaceholders(options: Record<string, unknown>): void {
  const left = Object.entries(PLACEHOLDERS).filter(([flag, word]) => options[flag] === word);
  if (left.length === 0) return;
  const flags = left.map(([flag, word]) => `--${flag} ${word}`).join(' and ');
  throw new TakebackError('usage', `Replace the placeholder in ${flags}. Nothing was decided.`);
}

/** Every command and flag. `done` is given the exit code of the one that runs, and only that one's code is loaded. */
export function commandsOf(done: (code: number) => void, write: (text: string) => void): Command {
  const program = new Command('takeback')
    .description('Undo for AI agents: runs a plan as a saga on Temporal.')
    .option('--config <file>', 'the config file (default: the nearest takeback.config.ts, .js or .mjs)')
    .option('--json', 'print one JSON document on stdout, and nothing else')
    .version(version)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: write, writeErr: write, outputError: () => undefined })
    .exitOverride();

  const group = (heading: string): Add => {
    return (usage, description, load) => {
      const command = program.command(usage).description(description).helpGroup(heading);
      return command.action(async () => {
        const options = command.optsWithGlobals<{ config?: string; by?: string; credential?: string }>();
        refusePlaceholders(options);
        const file = command.options.some(({ long }) => long === '--by') ? credentialFile(options) : undefined;
        if (file !== undefined)
          options.by ??= (await import('../../client/operator/credential.js')).signerOf(file).name;
        const [{ default: run }, { carryConfig }] = await Promise.all([load(), import('./render/command.js')]);
        carryConfig(options.config);
        done(await run(options as never, command.args[0] as never, command.args as never));
      });
    };
  };
  addRunning(group('Running:'));
  addDeciding(group('Deciding:'));
  addRepairing(group('Repairing:'));
  addContaining(group('Containing:'));
  return program;
}

/** Runs the command that `args` name, and returns its exit code. */
export async function runProgram(args: string[]): Promise<number> {
  let code: number = EXIT.ok;
  let text = '';
  let topic = 'takeback';
  const program = commandsOf(
    (given) => (code = given),
    (more) => (text += more),
  );
  program.hook('preSubcommand', (_program, command) => void (topic = `takeback ${command.name()}`));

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

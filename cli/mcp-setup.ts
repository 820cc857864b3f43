// What `takeback mcp` serves, and under which saga.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import type { Contract } from '../activities/toolkits/mcp/contract.js';
import { checkConfigFields } from '../contract/config-fields.js';
import type { Config, McpServerConfig } from '../contract/config.js';
import { TakebackError } from '../contract/errors.js';
import { upwardFrom } from '../contract/lease.js';
import { readSagaId } from '../contract/live-input.js';
import { loadConfig } from '../workers/load-config.js';
import type { Options } from './session.js';
import { makeUserProject } from './user-project.js';

export interface SetupOptions extends Options {
  id?: string;
  contract?: string;
}

interface Launch {
  prefix?: string;
  command: string[];
  cwd: string;
  env: Record<string, string>;
  contract?: Contract;
}

/** Variables that say which account or data a server works on, less those that change with each login or client. */
const SETTING = /(^|_)(TOKEN|KEY|SECRET|URL|URI|DSN|HOST|PROFILE|FILE|DIR)$|_PATH$/;
const PASSING = /^(TAKEBACK|TEMPORAL|XDG|SSH|NODE|NVM|FNM|VSCODE|CURSOR|CLAUDE|TERM|ITERM|GNOME|STARSHIP|LD|DYLD)_/;

export function launchOf({ command, cwd = '.', env, contract }: McpServerConfig, directory: string): Launch {
  const {
    TAKEBACK_MCP_TOKEN: _token,
    TAKEBACK_ENCRYPTION_KEYS: _keys,
    ...inherited
  } = process.env as Record<string, string>;
  return { command, cwd: resolve(directory, cwd), env: { ...inherited, ...env }, contract: contract as Contract };
}

async function loadContract(file: string): Promise<Contract> {
  const contract = existsSync(file) && (await loadConfig(file)).exported.contract;
  if (typeof contract === 'function') return contract as Contract;
  const advice = 'To draft one: takeback init --mcp -- COMMAND';
  throw new TakebackError('invalid-config', `${resolve(file)} does not exist, or exports no \`contract\`. ${advice}`);
}

/** Processes with one saga take each other's tasks, so two launches get the same only if they look like one server. */
function likenessOf({ command, cwd, env }: Launch): unknown[] {
  return [
    command.map((word) => (word && existsSync(resolve(cwd, word)) ? resolve(cwd, word) : word)),
    upwardFrom(cwd).find((folder) => existsSync(join(folder, '.git'))),
    Object.entries(env)
      .filter(([name]) => SETTING.test(name) && !PASSING.test(name))
      .sort(),
  ];
}

/** The program, or what a launcher runs. Any other argument could be a secret. */
function labelOf([program = '', ...args]: string[]): string {
  const launched = args.find((word) => !['-y', '--yes', '-m'].includes(word)) ?? '-';
  return /^(node|npx|bunx|uvx|python3?)(\.\w+)?$/.test(basename(program)) && !launched.startsWith('-')
    ? launched
    : program;
}

function defaultId(label: string, likeness: unknown[]): string {
  const hash = createHash('sha256').update(JSON.stringify(likeness)).digest('hex').slice(0, 8);
  return ['mcp', ...(basename(label).match(/[a-z\d]+/gi) ?? []).slice(0, 3), hash].join('-').slice(-60);
}

/** A command ignores any config that was not named: a client may launch it in a folder that the user does not trust. */
export async function setUpMcp(
  options: SetupOptions,
  command: string[],
): Promise<{ config: Config; directory: string; launches: Launch[]; id: string }> {
  const wraps = command.length > 0;
  if (options.contract !== undefined && !wraps)
    throw new TakebackError('usage', '--contract goes with a server: takeback mcp --contract FILE -- COMMAND');
  const { config, directory } =
    wraps && options.config === undefined
      ? { config: { tools: [] } as Config, directory: makeUserProject() }
      : await loadConfig(options.config);
  const faults = checkConfigFields(config, []);
  if (faults.length > 0)
    throw new TakebackError('invalid-config', 'The config is not valid. Nothing was started.', { faults });

  const launches = Object.entries(config.mcp ?? {}).map(([prefix, server]): Launch => ({
    ...launchOf(server, directory),
    prefix,
  }));
  const contract = options.contract === undefined ? undefined : await loadContract(options.contract);
  const given = wraps ? launchOf({ command, contract }, '.') : undefined;
  const label = given ? labelOf(command) : directory;
  const id = options.id ?? defaultId(label, [directory, launches.length > 0, given && likenessOf(given)]);
  return { config, directory, launches: given ? [...launches, given] : launches, id: readSagaId(id) };
}

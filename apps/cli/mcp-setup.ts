// What `takeback mcp` serves, and under which saga.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Contract } from '../../toolkits/mcp/contract.js';
import { isDataPath } from '../../toolkits/shared/targets.js';
import type { Launch as ServerLaunch } from '../../toolkits/mcp/upstream.js';
import { checkConfigFields } from '../../contract/catalog/schema.js';
import type { Config, McpServerConfig } from '../../contract/config.js';
import { TakebackError } from '../../contract/errors.js';
import { shortHash } from '../../contract/common/hash.js';
import { HOME_NAME, upwardFrom } from '../../platform/project/home.js';
import { readSagaId } from '../../contract/protocol/live-input.js';
import { loadConfig } from '../../workers/load-config.js';
import { headersOf, remoteOf } from './mcp-remote.js';
import type { Options } from './session.js';
import { makeUserProject } from './user-project.js';

export interface RemoteOptions {
  url?: string;
  header?: string[];
}

export interface SetupOptions extends Options, RemoteOptions {
  id?: string;
  contract?: string;
  checkpoint?: string;
  undoable?: string;
  ignore?: string[];
  settle?: string;
}

interface Launch extends ServerLaunch {
  prefix?: string;
  contract?: Contract;
}

/** Variables that say which account or data a server works on, less those that change with each login or client. */
const SETTING = /(^|_)(TOKEN|KEY|SECRET|URL|URI|DSN|HOST|PROFILE|FILE|DIR)$|_PATH$/;
const PER_SESSION = /^(TAKEBACK|TEMPORAL|XDG|SSH|NODE|NVM|FNM|VSCODE|CURSOR|CLAUDE|TERM|ITERM|GNOME|STARSHIP|LD|DYLD)_/;

function launchOf(server: McpServerConfig, directory: string): Launch {
  const { command = [], cwd = '.', env, url, headers = {} } = server;
  const contract = server.contract as Contract | undefined;
  if (url !== undefined)
    return { command, cwd: resolve(directory), env: {}, remote: remoteOf(url, Object.entries(headers)), contract };
  const {
    TAKEBACK_MCP_TOKEN: _token,
    TAKEBACK_ENCRYPTION_KEYS: _keys,
    ...inherited
  } = process.env as Record<string, string>;
  return { command, cwd: resolve(directory, cwd), env: { ...inherited, ...env }, contract };
}

/** The server that the command line gives, if any. */
export function givenLaunch({ url, header }: RemoteOptions, command: string[]): Launch | undefined {
  if (url !== undefined && command.length > 0) throw new TakebackError('usage', 'Give --url or a command, not both.');
  if (url === undefined && header) throw new TakebackError('usage', '--header goes with --url.');
  if (url !== undefined) return { command, cwd: resolve('.'), env: {}, remote: remoteOf(url, headersOf(header)) };
  return command.length > 0 ? launchOf({ command }, '.') : undefined;
}

async function loadContract(file: string): Promise<Contract> {
  const contract = existsSync(file) && (await loadConfig(file)).exported.contract;
  if (typeof contract === 'function') return contract as Contract;
  const advice = 'To draft one: takeback init --mcp -- COMMAND';
  throw new TakebackError('invalid-config', `${resolve(file)} does not exist, or exports no \`contract\`. ${advice}`);
}

async function contractFor(options: SetupOptions, command: string[]): Promise<Contract | undefined> {
  const { checkpoint: path, undoable, ignore, settle } = options;
  const given = options.contract === undefined ? undefined : await loadContract(options.contract);
  if ((path ?? undoable ?? ignore ?? settle) === undefined) return given;
  if (path !== undefined && undoable !== undefined && command.length > 0)
    return (await import('../../toolkits/mcp/checkpoint/index.js')).checkpointed(
      { path, undoable, ignore, settle },
      given,
    );
  throw new TakebackError(
    'usage',
    'A checkpoint needs both flags and a local server: takeback mcp --checkpoint DIR --undoable PATTERNS -- COMMAND',
  );
}

const settingsIn = (env: Launch['env']): unknown =>
  Object.entries(env)
    .filter(([name]) => SETTING.test(name) && !PER_SESSION.test(name))
    .sort();

/** Processes that share a saga id also share a task queue, so two launches get the same id only if they look like one server. */
function identityOf({ command, cwd, env }: Launch): unknown[] {
  const isPath = (word: string): boolean =>
    word !== '' && (existsSync(resolve(cwd, word)) || (isDataPath(word) && !/^[-~]/.test(word)));
  return [
    command.map((word) => (isPath(word) ? resolve(cwd, word) : word)),
    upwardFrom(cwd).find((folder) => existsSync(join(folder, '.git'))),
    settingsIn(env),
  ];
}

/** The program, or what a launcher runs. Any other argument could be a secret. */
function labelOf([program = '', ...args]: string[]): string {
  const launched = args.find((word) => !['-y', '--yes', '-m'].includes(word)) ?? '-';
  return /^(node|npx|bunx|uvx|python3?)(\.\w+)?$/.test(basename(program)) && !launched.startsWith('-')
    ? launched
    : program;
}

function defaultId(label: string, identity: unknown[]): string {
  const hash = createHash('sha256').update(JSON.stringify(identity)).digest('hex').slice(0, 8);
  return ['mcp', ...(basename(label).match(/[a-z\d]+/gi) ?? []).slice(0, 3), hash].join('-').slice(-60);
}

/** The id depends on the disk, where a new folder or `git init` would change it. So a launch keeps the first id that it got. */
function firstIdOf({ command, cwd, env }: Launch, directory: string, hasOthers: boolean, id: string): string {
  const file = join(
    directory,
    HOME_NAME,
    'mcp-sagas',
    shortHash(JSON.stringify([command, cwd, settingsIn(env), hasOthers])),
  );
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    if (!existsSync(file)) writeFileSync(file, id, { mode: 0o600 });
    return readFileSync(file, 'utf8') || id;
  } catch {
    // Reads and the handshake work in a project that cannot be written to.
    return id;
  }
}

function idFor(given: Launch | undefined, directory: string, hasOthers: boolean): string {
  if (!given) return defaultId(directory, [directory, hasOthers, undefined]);
  if (given.remote) return defaultId(new URL(given.remote.url).hostname, [directory, hasOthers, given.remote]);
  const id = defaultId(labelOf(given.command), [directory, hasOthers, identityOf(given)]);
  return firstIdOf(given, directory, hasOthers, id);
}

/** A command ignores any config that was not named: a client may launch it in a folder that the user does not trust. */
export async function setUpMcp(
  options: SetupOptions,
  command: string[],
): Promise<{ config: Config; directory: string; launches: Launch[]; id: string }> {
  const given = givenLaunch(options, command);
  if (options.contract !== undefined && !given)
    throw new TakebackError('usage', '--contract goes with a server: takeback mcp --contract FILE -- COMMAND');
  const { config, directory } =
    given && options.config === undefined
      ? { config: { tools: [] } as Config, directory: makeUserProject() }
      : await loadConfig(options.config);
  const faults = checkConfigFields(config, []);
  if (faults.length > 0)
    throw new TakebackError('invalid-config', 'The config is not valid. Nothing was started.', { faults });

  const launches = Object.entries(config.mcp ?? {}).map(([prefix, server]): Launch => ({
    ...launchOf(server, directory),
    prefix,
  }));
  const id = readSagaId(options.id ?? idFor(given, directory, launches.length > 0));
  const contract = await contractFor(options, command);
  return { config, directory, launches: given ? [...launches, { ...given, contract }] : launches, id };
}

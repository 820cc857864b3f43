// The per-user project, where `takeback mcp` keeps its sagas when it has no config.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { NoWorker } from '../../client/health.js';
import { messageOf, TakebackError } from '../../contract/errors.js';

/** The start of the name of each task queue that only a `takeback mcp` process can serve. */
export const MCP_QUEUE = 'takeback-mcp:';

const CONFIG = `// Marks this folder as a project. It holds the sagas of \`takeback mcp -- COMMAND\`, which does not read this file.
export default { tools: [] };
`;

/** Desktop clients pass on little of the environment, so XDG_DATA_HOME would give them and a terminal two folders. */
function folder(): string {
  const { TAKEBACK_DATA_DIR: given, LOCALAPPDATA } = process.env;
  if (given && !isAbsolute(given)) throw new TakebackError('usage', 'TAKEBACK_DATA_DIR must be an absolute path.');
  const bases: Record<string, string> = {
    win32: LOCALAPPDATA || join(homedir(), 'AppData', 'Local'),
    darwin: join(homedir(), 'Library', 'Application Support'),
  };
  return given || join(bases[process.platform] ?? join(homedir(), '.local', 'share'), 'takeback');
}

/** Its config file, once `takeback mcp` has made it. */
export function userConfig(): string | undefined {
  const file = join(folder(), 'takeback.config.mjs');
  return existsSync(file) ? file : undefined;
}

export function makeUserProject(): string {
  const directory = folder();
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    if (!userConfig()) writeFileSync(join(directory, 'takeback.config.mjs'), CONFIG);
  } catch (error) {
    const advice = 'Set TAKEBACK_DATA_DIR to a writable folder.';
    throw new TakebackError('usage', `Cannot keep data in ${directory} (${messageOf(error)}). ${advice}`);
  }
  return directory;
}

/** `takeback worker` does not have a wrapped server's tools, so the usual advice would not help. */
export function explainMcpQueue(error: unknown): unknown {
  if (!(error instanceof NoWorker) || !error.queue.startsWith(MCP_QUEUE)) return error;
  const advice = 'Start it, or the MCP client that launches it, and try again.';
  const message = `The \`takeback mcp\` process of this saga is not running. ${error.consequence} ${advice}`;
  return new TakebackError('no-worker', message);
}

// The web console: its page, the operator's API behind a token, and the front door to the Temporal UI.
import { readFile } from 'node:fs/promises';
import { Hono } from 'hono';
import { messageOf, TakebackError } from '../../contract/errors.js';
import { consolePort } from '../../platform/project/console-address.js';
import { ApiError, errorResponse } from '../api/errors.js';
import { listen } from '../api/listen.js';
import type { Operator } from '../../client/operator/index.js';
import { linkOf, type Takeback } from '../../client/takeback.js';
import { codecAlone, codecPath, frontDoor, originOf } from './front-door/index.js';
import { consoleToken, holdsToken, hostNames, knownHost, sameOrigin, strictHeaders } from './guard.js';
import { routes } from './routes.js';

interface ConsoleOptions {
  /** The default is 127.0.0.1. */
  host?: string;
  /** The default is 7255, another for each further project, or any free one. */
  port?: number;
  /** The names besides loopback and `host` that a browser may reach it by. */
  allowedHosts?: string[];
  /** The address of a Temporal UI, to serve on the console's port. */
  temporalUi?: string;
  /** The address of a Temporal UI elsewhere, whose page may use the codec. */
  codecFor?: string;
  /** Told of each unexpected failure, whose details the page is not given. */
  onError: (error: unknown) => void;
}

interface RunningConsole {
  url: string;
  /** The address with the token. Whoever has it can decide. */
  link: string;
  /** With `temporalUi`: its list of workflows, with the token. */
  temporalUiLink?: string;
  /** With `codecFor`: the codec's address. Whoever has it can read payloads. */
  codecUrl?: string;
  close(): Promise<void>;
}

/** The Temporal UI puts all of a saga's details in the address of a frame. */
const MAX_HEADER_BYTES = 1024 * 1024;

const FILES: [path: string, file: string, type: string][] = [
  ['/', 'index.html', 'text/html; charset=utf-8'],
  ['/app.js', 'app.js', 'text/javascript; charset=utf-8'],
  ['/app.css', 'app.css', 'text/css; charset=utf-8'],
  ['/icon.svg', 'icon.svg', 'image/svg+xml'],
];

async function readPageFile(file: string): Promise<string> {
  return readFile(new URL(`ui/${file}`, import.meta.url), 'utf8').catch((cause: unknown) => {
    throw new TakebackError(
      'usage',
      `The console's ${file} is missing. Run \`npm run build\` in the takeback package.`,
      { cause },
    );
  });
}

export async function startConsole(
  takeback: Takeback,
  ops: Operator,
  options: ConsoleOptions,
): Promise<RunningConsole> {
  const { allowedHosts = [], onError } = options;
  const host = options.host || '127.0.0.1';
  const token = consoleToken();
  const temporalUi = options.temporalUi && originOf('--temporal-ui', options.temporalUi);
  const codecFor = options.codecFor && originOf('--codec-for', options.codecFor);
  const closing = new AbortController();
  const app = new Hono();

  app.use(knownHost(hostNames([host, ...allowedHosts])));
  // The Temporal UI's pages cannot run under the console's own policy, so they come before it.
  if (temporalUi) app.route('/', frontDoor({ takeback, ops, temporalUi, token, closing: closing.signal, onError }));
  if (codecFor) app.route('/', codecAlone(takeback, codecFor, token, onError));
  app.use(strictHeaders, async (c, next) => {
    await next();
    c.header('Cache-Control', 'no-store');
  });
  // The page holds no data, and is what reads the token from the link.
  for (const [path, file, type] of FILES) {
    const content = await readPageFile(file);
    app.get(path, (c) => c.body(content, 200, { 'Content-Type': type }));
  }
  app.use(sameOrigin, holdsToken(token));
  app.route('/api', routes(takeback, ops, closing.signal));
  app.notFound(() => errorResponse(new ApiError('not-found', 'There is no such page.')));
  app.onError((error) => {
    const known = error instanceof ApiError || error instanceof TakebackError;
    if (!known) onError(error);
    // Unlike an agent, an operator is told which server or queue is at fault.
    const problem = known
      ? { code: error.code, message: error.message }
      : { code: 'internal', message: 'The console failed; its log says why.' };
    return Response.json({ error: problem }, errorResponse(error));
  });

  const api = { fetch: async (request: Request) => app.fetch(request), close: () => closing.abort() };
  const open = async (port: number): ReturnType<typeof listen> =>
    listen(api, { host, port, maxHeaderSize: MAX_HEADER_BYTES });
  const server = await (
    options.port === undefined ? open(consolePort(linkOf(takeback).target)).catch(() => open(0)) : open(options.port)
  ).catch((error: Error) => {
    const problem = `The console cannot listen (${messageOf(error.cause ?? error)}).`;
    throw new TakebackError('usage', `${problem} Choose another port or host.`, { cause: error });
  });
  const url = server.url.replace(/\/\/(0\.0\.0\.0|\[::\]):/, '//localhost:');
  const namespace = encodeURIComponent(linkOf(takeback).target.namespace);
  return {
    url,
    link: `${url}/#token=${token}`,
    temporalUiLink: temporalUi && `${url}/namespaces/${namespace}/workflows#token=${token}`,
    codecUrl: codecFor && `${url}${codecPath(token)}`,
    close: () => server.close(),
  };
}

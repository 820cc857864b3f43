// The API as a fetch handler: CORS, then the bearer token, then the route. A completion has a token of its own.
import { Hono } from 'hono';
import { cors } from 'hono/cors';
import { buildCatalog } from '../../contract/catalog/catalog.js';
import type { Config } from '../../contract/config.js';
import { TakebackError } from '../../contract/errors.js';
import { formatBytes, LIMITS } from '../../contract/limits.js';
import { excerpt } from '../../contract/common/text.js';
import { linkOf, type Takeback } from '../../client/takeback.js';
import { answerCompletion, completionRoute } from './completions.js';
import { confirmRoutes } from './confirm-routes.js';
import { ApiError, errorResponse } from './errors.js';
import { eventRoutes } from './event-routes.js';
import { eventStream } from './event-stream.js';
import { liveRoutes } from './live-routes.js';
import { openApiDocument } from './openapi.js';
import { planRoutes } from './plan-routes.js';
import { readBytes, readJson, readPart } from './request.js';
import type { Items, RouteSpec } from './route.js';
import { Sagas } from './sagas.js';
import { requests, responses } from './schemas.js';
import { type SecretOptions, signingKey } from './secret.js';
import { statusRoutes } from './status-routes.js';
import { authenticate, type Bearer, type Purpose } from './token.js';
import { treeRoutes } from './tree-routes.js';

export interface ApiOptions extends SecretOptions {
  /** The origins whose pages may call it, such as `https://app.example.com`. The default is none. */
  origins?: string[];
  /** The default is 1 MiB. */
  maxBodyBytes?: number;
  /** The path under which it is mounted, such as `/takeback`, if requests reach it with that path. */
  basePath?: string;
  /** Told of each failure of the server's own, whose details the caller is not given. The default prints it. */
  onError?: (error: unknown) => void;
}

export interface Api {
  fetch: (request: Request) => Promise<Response>;
  /** Answers the long polls now, ends the event streams, and stops watching for outcomes. The sagas go on. */
  close(): void;
}

const BEARER_ROUTES = [...liveRoutes, ...treeRoutes, ...planRoutes, ...statusRoutes, ...eventRoutes, ...confirmRoutes];
export const ROUTES: RouteSpec[] = [...BEARER_ROUTES, completionRoute];

/** By the purpose of the token that was sent. */
const WRONG_TOKEN: Record<Purpose, string> = {
  agent: "Only the end user answers a confirmation, with a token minted for that. An agent's token cannot.",
  confirm: "This route takes an agent's token, and this one only answers confirmations.",
  events: 'This token only reads events.',
};

type Settings = Required<Omit<ApiOptions, keyof SecretOptions>> & { key: Uint8Array };

export function readSettings(options: ApiOptions): Settings {
  const { origins = [], maxBodyBytes = 1024 * 1024, basePath = '', onError = console.error } = options;
  const expected = (what: string, value: unknown): TakebackError =>
    new TakebackError('usage', `Expected ${what}, got ${excerpt(value)}.`);
  const odd = origins.find((origin) => !/^[a-z][a-z\d+.-]*:\/\/[^\s/*?#@A-Z]+$/.test(origin));
  if (odd !== undefined) throw expected('an origin such as https://app.example.com, with no path or wildcard', odd);
  if (!Number.isInteger(maxBodyBytes) || maxBodyBytes < 1 || maxBodyBytes > LIMITS.planFileBytes)
    throw expected(`a body limit from 1 byte to ${formatBytes(LIMITS.planFileBytes)}`, maxBodyBytes);
  if (!/^(\/[\w.-]+)*$/.test(basePath)) throw expected('a basePath such as /takeback', basePath);
  return { origins, maxBodyBytes, basePath, onError, key: signingKey(options) };
}

export function createApi(takeback: Takeback, config: Config, options: ApiOptions = {}): Api {
  const { origins, maxBodyBytes, basePath, onError, key } = readSettings(options);
  const catalog = buildCatalog(config);
  const sagas = new Sagas(linkOf(takeback), config);
  const document = openApiDocument(ROUTES, basePath);
  const app = new Hono<{ Variables: { bearer: Bearer } }>();

  app.use((c, next) => takeback.traced(c.req.header('traceparent'), next));
  app.use(async (c, next) => {
    await next();
    c.header('Cache-Control', 'no-store');
    c.header('X-Content-Type-Options', 'nosniff');
  });
  if (origins.length > 0) {
    const allowHeaders = ['Authorization', 'Content-Type', 'Last-Event-ID', 'traceparent'];
    app.use(cors({ origin: origins, allowMethods: ['GET', 'PUT', 'POST'], allowHeaders, maxAge: 600 }));
  }
  app.all(`${basePath}/completions/:token`, (c) =>
    answerCompletion(takeback, c.req.param('token'), c.req.raw, { maxBodyBytes, onError }),
  );
  app.use(async (c, next) => {
    c.set('bearer', await authenticate(c.req.header('Authorization'), key));
    await next();
  });

  app.get(`${basePath}/openapi.json`, () => Response.json(document));
  for (const route of BEARER_ROUTES) {
    app.on(route.method, basePath + route.path.replace(/\{(\w+)\}/g, ':$1'), async (c) => {
      const bearer = c.get('bearer');
      if (!route.purposes.includes(bearer.purpose)) throw new ApiError('forbidden', WRONG_TOKEN[bearer.purpose]);
      const params = readPart('path', route.params ?? requests.nothing, c.req.param());
      // `?dryRun=true` in the wrong place must not pass for a real undo.
      const query = readPart('query', route.query ?? requests.nothing, c.req.query());
      const bytes = route.body ? await readBytes(c.req.raw, maxBodyBytes) : new Uint8Array();
      const body = typeof route.body === 'object' ? readPart('body', route.body, readJson(bytes)) : undefined;
      const reply = await route.handle({
        params,
        query,
        body,
        bytes,
        lastEventId: c.req.header('Last-Event-ID') || undefined,
        bearer,
        sagas,
        catalog,
        signal: c.req.raw.signal,
      });
      if (route.response !== 'Event') return Response.json(responses[route.response].parse(reply));
      const items: Items = async function* (signal) {
        for await (const event of (reply as Items)(signal)) yield responses.Event.parse(event);
      };
      return eventStream({
        items,
        onOpen: (stop) => sagas.track(stop, c.req.raw.signal),
        until: bearer.expiresAt,
        onError,
      });
    });
  }
  app.notFound(({ req }) =>
    errorResponse(new ApiError('not-found', `There is no route ${req.method} ${excerpt(req.path)}.`)),
  );
  app.onError((error, c) => {
    const response = errorResponse(error);
    if (response.status >= 500 && !c.req.raw.signal.aborted) onError(error);
    return response;
  });

  return { fetch: async (request) => app.fetch(request), close: () => sagas.close() };
}

// The front door: the Temporal UI on the console's port, where payloads are readable and signals are signed.
//
// As on the console, pages hold no data and need no token, and every request for data carries the token in a header.
// A cookie would not do: a browser sends it to every port of this host, and so to other people's servers.
import { type Context, Hono } from 'hono';
import type { Operator } from '../../../client/operator/index.js';
import type { Takeback } from '../../../client/takeback.js';
import { ApiError } from '../../api/errors.js';
import { holdsToken, sameOrigin } from '../guard.js';
import { codecRoutes } from './codec.js';
import { answerError } from './errors.js';
import { PAGE_SCRIPT } from './page-script.js';
import { signalRoutes } from './signals.js';
import { upstream } from './upstream.js';

export { codecAlone, codecPath } from './codec.js';
export { originOf } from './upstream.js';

export interface FrontDoor {
  takeback: Takeback;
  ops: Operator;
  /** The origin of the Temporal UI's own server. */
  temporalUi: string;
  token: string;
  closing: AbortSignal;
  onError: (error: unknown) => void;
}

const SCRIPT_PATH = '/front-door.js';
const PAGES = ['/namespaces/*', '/select-namespace', '/nexus/*', '/import/*'];
/** With no `%`, no server behind this one can read such a path as one of its API. */
const FILES = ['/_app/:file{[\\w./-]+}', '/i18n/:file{[\\w./-]+}', '/:file{[\\w-]+\\.(?:ico|png|webmanifest)}'];
const WRAP_LINES =
  'body { white-space: normal } main > * { margin-bottom: 0.8em } code { white-space: pre-wrap; overflow-wrap: anywhere }';

/** The console gives its operator none of these powers, so the UI hides their buttons. */
const SWITCHED_OFF = {
  StartWorkflowDisabled: true,
  WorkflowTerminateDisabled: true,
  WorkflowResetDisabled: true,
  WorkflowUpdateDisabled: true,
  WorkflowPauseDisabled: true,
  BatchActionsDisabled: true,
  ActivityCommandsDisabled: true,
};

export function frontDoor({ takeback, ops, temporalUi, token, closing, onError }: FrontDoor): Hono {
  const app = new Hono();
  const ask = upstream(temporalUi, closing);
  const pass = (c: Context): Promise<Response> => ask(c.req.raw);

  app.get(SCRIPT_PATH, (c) => c.body(PAGE_SCRIPT, 200, { 'Content-Type': 'text/javascript; charset=utf-8' }));
  app.on('GET', FILES, pass);
  app.on('GET', PAGES, async (c) => {
    const response = await ask(c.req.raw, '/');
    response.headers.set('X-Frame-Options', 'DENY');
    // The codec reads the saga's id from the Referer.
    response.headers.set('Referrer-Policy', 'same-origin');
    // First in the head, the script runs before the UI's own, and before the policy that allows only those.
    return edited(response, (html) => html.replace('<head>', `<head><script src="${SCRIPT_PATH}"></script>`));
  });
  // A frame cannot send the token. This one only shows the Markdown that its address holds.
  app.get('/render', sameOrigin, async (c) =>
    edited(await pass(c), (html) => html.replace('</style>', `${WRAP_LINES}</style>`)),
  );

  for (const path of ['/api/v1/*', '/codec/*'])
    app.use(path, sameOrigin, holdsToken(token), async (c, next) => {
      await next();
      c.header('Cache-Control', 'no-store');
    });
  app.route('/codec', codecRoutes(takeback));
  app.get('/api/v1/settings', async (c) => {
    const response = await pass(c);
    if (!response.ok) return response;
    const Codec = { Endpoint: '/codec', PassAccessToken: false, IncludeCredentials: false };
    return Response.json({ ...((await response.json()) as object), ...SWITCHED_OFF, Codec });
  });
  app.get('/api/v1/*', pass);
  app.post('/api/v1/namespaces/:namespace/workflows/:id/query/:name', pass);
  app.route('/api/v1', signalRoutes(takeback, ops));
  app.all('/api/v1/*', () => {
    throw new ApiError(
      'refused',
      "Through takeback, the Temporal UI only reads, and sends a saga's signals. For anything else, use Temporal's own UI or CLI.",
    );
  });
  app.onError((error) => answerError(error, onError));
  return app;
}

async function edited(response: Response, edit: (text: string) => string): Promise<Response> {
  response.headers.delete('Content-Length');
  return new Response(edit(await response.text()), response);
}

// A ticket API on loopback, with idempotency keys and ETags, and the calls that declare it.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { z } from 'takeback';
import { http } from 'takeback/http';
import { onTestFinished } from 'vitest';

export const TOKEN = 'desk-token-for-tests';

export async function startDesk() {
  const tickets = new Map([['1', { id: '1', title: 'Printer', version: 1 }]]);
  const replies = new Map();
  let counter = 1;

  function act({ method, url, headers, body }) {
    const id = decodeURIComponent(/^\/v1\/tickets\/([^/?]+)/.exec(url)?.[1] ?? '');
    const ticket = tickets.get(id);
    const shown = (status, it) => ({ status, body: JSON.stringify(it), headers: { etag: `"${it.version}"` } });
    const store = (status, at) =>
      shown(status, tickets.set(at, { ...JSON.parse(body), id: at, version: ++counter }).get(at));
    if (method === 'POST') return store(201, `t${counter}`);
    if (headers['if-match'] && headers['if-match'] !== `"${ticket?.version}"`) return { status: 412 };
    if (method === 'PUT') return store(200, id);
    if (!ticket) return { status: 404 };
    if (method === 'GET') return shown(200, ticket);
    tickets.delete(id);
    return { status: 204 };
  }

  /** `faults` each take over one request of their method: `(handle, response, request) => reply`, or nothing to send none. */
  const desk = { tickets, requests: [], faults: { GET: [], POST: [], PUT: [], DELETE: [] } };
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body: await text(incoming) };
    desk.requests.push(request);
    const key = headers['idempotency-key'];
    const handle = () => (key ? replies.set(key, replies.get(key) ?? act(request)).get(key) : act(request));
    const reply = (desk.faults[method].shift() ?? handle)(handle, response, request);
    if (!reply?.status) return;
    const standard = { 'content-type': 'application/json', 'x-request-id': `req-${desk.requests.length}` };
    response.writeHead(reply.status, { ...standard, ...reply.headers }).end(reply.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  desk.stop = () => server.close().closeAllConnections();
  onTestFinished(desk.stop);

  desk.origin = `http://127.0.0.1:${server.address().port}`;
  desk.writes = () => desk.requests.filter(({ method }) => method !== 'GET');
  desk.titles = () => Object.fromEntries([...tickets].map(([id, { title }]) => [id, title]));
  desk.edit = (id, title) => tickets.set(id, { id, title, version: ++counter });
  return desk;
}

export function deskTools(desk, { defaults, calls, ...options } = {}) {
  const id = z.string();
  const pick = ({ title }) => ({ title });
  const path = '/tickets/{args.id}';
  const restore = { method: 'PUT', path, body: ({ before }) => before.body };
  return http({
    name: 'desk',
    origin: `${desk.origin}/v1`,
    headers: { authorization: `Bearer ${TOKEN}` },
    defaults: { retry: { attempts: 3, initial: 10 }, ...defaults },
    ...options,
    calls: {
      show: {
        description: 'Show a ticket',
        input: z.object({ id, note: z.string().optional() }),
        method: 'GET',
        path,
        query: ({ args }) => ({ note: args.note }),
      },
      open: {
        description: 'Open a ticket',
        input: z.object({ title: z.string(), note: z.string().optional() }),
        method: 'POST',
        path: '/tickets',
        headers: ({ args }) => ({ 'x-note': args.note }),
        body: ({ args, startedAt }) => ({ title: args.title, at: startedAt }),
        snapshot: { path: '/tickets/{result.id}', pick },
        undo: { method: 'DELETE', path: '/tickets/{result.id}' },
      },
      rename: {
        description: 'Rename a ticket',
        input: z.object({ id, title: z.string() }),
        method: 'PUT',
        path,
        body: ({ args }) => ({ title: args.title }),
        snapshot: { path, pick },
        undo: restore,
      },
      remove: { input: z.object({ id }), method: 'DELETE', path, snapshot: { path, pick }, undo: restore },
      ...calls,
    },
  });
}

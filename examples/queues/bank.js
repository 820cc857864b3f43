// A pretend bank on loopback. It has three tokens, and each may do one kind of thing.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const MAY = {
  read: ['GET accounts'],
  draft: ['PUT drafts', 'DELETE drafts'],
  commit: ['GET drafts', 'POST payments'],
};

export async function startBank() {
  const tokens = Object.fromEntries(Object.keys(MAY).map((role) => [role, randomUUID()]));
  const accounts = new Map([
    ['operating', 100_000],
    ['payroll', 900_000],
  ]);
  const [drafts, paid, requests] = [new Map(), new Set(), []];

  const routes = {
    'GET accounts': (id) => accounts.has(id) && { cents: accounts.get(id) },
    'GET drafts': (id) => drafts.get(id),
    'PUT drafts': (id, body) => drafts.set(id, JSON.parse(body)) && { id },
    'DELETE drafts': (id) => ({ deleted: drafts.delete(id) }),
    'POST payments'(id) {
      const draft = drafts.get(id);
      if (draft && !paid.has(id)) accounts.set(draft.account, accounts.get(draft.account) - draft.cents);
      return draft && paid.add(id) && { paid: draft.cents };
    },
  };

  const server = createServer(async (request, response) => {
    const [, kind, id] = request.url.split('/');
    const route = `${request.method} ${kind}`;
    const role = Object.keys(MAY).find((each) => request.headers.authorization === `Bearer ${tokens[each]}`);
    const allowed = MAY[role]?.includes(route);
    const answer = allowed && routes[route](id, await text(request));
    const status = !allowed ? 403 : answer ? 200 : 404;
    requests.push(`${route} with the ${role ?? 'wrong'} token: ${status}`);
    response.writeHead(status).end(JSON.stringify(answer || {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}`, tokens, accounts, drafts, requests, close };
}

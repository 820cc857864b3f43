// A receiver of webhooks on loopback.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export const SECRET = `whsec_${randomBytes(32).toString('base64')}`;

/** `answer(request, response)` gives the status, or nothing to leave the request hanging. */
export async function startReceiver() {
  const receiver = { requests: [], answer: () => 200 };
  const server = createServer(async (incoming, response) => {
    const request = { path: incoming.url, headers: incoming.headers, text: await text(incoming) };
    request.body = JSON.parse(request.text);
    request.status = receiver.answer(request, response);
    receiver.requests.push(request);
    if (request.status) response.writeHead(request.status).end(`You asked for ${incoming.url}`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  receiver.url = (path) => `http://127.0.0.1:${server.address().port}${path}`;
  receiver.hook = (path) => ({ webhook: receiver.url(path), secret: SECRET });
  /** The bodies that were accepted at a path. */
  receiver.at = (path) => receiver.requests.filter((it) => it.path === path && it.status === 200).map((it) => it.body);
  return receiver;
}

import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, TakebackError } from '../../contract/errors.js';
import type { Api } from './app.js';

export interface Listening {
  url: string;
  /** Takes no more requests, and resolves once those under way are answered. */
  close(): Promise<void>;
}

/** Serves the API over plain HTTP, on loopback unless `host` says otherwise. Port 0 is any free one. */
export async function listen(
  api: Api,
  options: { host?: string; port?: number; maxHeaderSize?: number } = {},
): Promise<Listening> {
  const { getRequestListener } = await import('@hono/node-server');
  // To Node an empty host means every interface.
  const host = options.host || '127.0.0.1';
  // A token holds its context, which can be larger than Node's default for all headers.
  const { port = 7244, maxHeaderSize = 64 * 1024 } = options;
  // Tools share this process, and must keep the real Request and Response.
  const listener = getRequestListener(api.fetch, { overrideGlobalObjects: false });
  const server = createServer({ maxHeaderSize }, (request, response) => void listener(request, response));
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    const problem = `The API cannot listen on ${host}, port ${port} (${messageOf(cause)}).`;
    throw new TakebackError('usage', `${problem} Choose another port or host.`, { cause });
  }
  const bound = server.address() as AddressInfo;
  return {
    url: `http://${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}`,
    async close() {
      api.close();
      const sweep = setInterval(() => server.closeIdleConnections(), 100);
      await new Promise((resolve) => server.close(resolve));
      clearInterval(sweep);
    },
  };
}

import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

interface Charge {
  id: string;
  customer: string;
  cents: number;
  refunded: boolean;
}

export interface Billing {
  url: string;
  /** The next write is carried out, and its connection is then cut with no answer. */
  loseNextResponse(): void;
  close(): void;
}

type Answer = [status: number, body: unknown];

/** A payment provider in miniature, on loopback. A write with a key that it has seen gets the first answer again. */
export async function startBilling(): Promise<Billing> {
  const charges: Charge[] = [];
  const answers = new Map<string, Answer>();
  let loseResponse = false;

  function write(path: string | undefined, body: Charge): Answer {
    if (path === '/charges') {
      const charge = { id: `ch_${charges.length + 1}`, customer: body.customer, cents: body.cents, refunded: false };
      charges.push(charge);
      return [201, { id: charge.id }];
    }
    const charge = path === '/refunds' ? charges.find(({ id }) => id === body.id) : undefined;
    if (!charge) return [404, { error: 'not found' }];
    charge.refunded = true;
    return [201, { id: charge.id }];
  }

  async function answer(request: IncomingMessage): Promise<Answer> {
    if (request.method === 'GET') return [200, charges];
    const key = request.headers['idempotency-key'];
    if (typeof key !== 'string') return [400, { error: 'an Idempotency-Key is required' }];
    const body = (await json(request)) as Charge;
    const first = answers.get(key) ?? write(request.url, body);
    answers.set(key, first);
    return first;
  }

  const server = createServer((request, response) => {
    void answer(request)
      .catch((): Answer => [400, { error: 'the body is not a JSON object' }])
      .then(([status, body]) => {
        if (request.method !== 'GET' && loseResponse) {
          loseResponse = false;
          response.destroy();
        } else response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
      });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    loseNextResponse: () => void (loseResponse = true),
    close: () => server.close().closeAllConnections(),
  };
}

export async function listCharges(url: string, signal?: AbortSignal): Promise<Charge[]> {
  return (await (await fetch(`${url}/charges`, { signal })).json()) as Charge[];
}

export function dollars(cents: number): string {
  return `$${(cents / 100).toFixed(2)}`;
}

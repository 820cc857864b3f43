// Serves /metrics and /health.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import { grpcReason } from '../../platform/temporal/connect.js';
import { messageOf, TakebackError } from '../../contract/errors.js';
import { Survey } from '../../platform/history/survey.js';
import { requestWithin } from '../timeouts.js';
import { readFigures } from './figures.js';
import { metricsOf } from './metrics.js';

/** Under Prometheus's default timeout of 10 seconds, so that it gets `takeback_temporal_up 0` and not a timeout. */
const SCRAPE_TIME = 8000;
const HEALTH_TIME = 3000;

interface MonitorOptions {
  port: number;
  host?: string;
  client: Client;
  taskQueue: string;
  logger: Logger;
  state: () => 'starting' | 'running' | 'stopping';
}

interface Reply {
  status: number;
  type: string;
  body: string;
}

const json = (status: number, body: object): Reply => ({
  status,
  type: 'application/json',
  body: `${JSON.stringify(body)}\n`,
});

/** Concurrent requests share one answer, so they cost Temporal no more than one does. */
function shared(answer: () => Promise<Reply>): () => Promise<Reply> {
  let pending: Promise<Reply> | undefined;
  return () => (pending ??= answer().finally(() => (pending = undefined)));
}

function routes(options: MonitorOptions, closing: AbortSignal): Map<string, () => Promise<Reply>> {
  const { client, taskQueue, logger, state } = options;
  const { namespace } = client.options;
  const survey = new Survey(client, taskQueue);
  const unreadable = (error: unknown): undefined => {
    if (!closing.aborted) logger.warn({ reason: grpcReason(error) }, 'The monitor cannot read Temporal');
  };

  async function metrics(): Promise<Reply> {
    const figures = await requestWithin(client, SCRAPE_TIME, closing, () => readFigures(survey)).catch(unreadable);
    const registry = metricsOf(figures, { temporal_namespace: namespace, task_queue: taskQueue });
    return { status: 200, type: registry.contentType, body: await registry.metrics() };
  }

  async function health(): Promise<Reply> {
    const ask = (): Promise<object> => client.workflowService.describeNamespace({ namespace });
    const reached = state() === 'running' && (await requestWithin(client, HEALTH_TIME, closing, ask).catch(unreadable));
    if (state() !== 'running') return json(503, { status: state() });
    return reached ? json(200, { status: 'ok' }) : json(503, { status: 'no-server' });
  }

  return new Map([
    ['/metrics', shared(metrics)],
    ['/health', shared(health)],
  ]);
}

export async function startMonitor(options: MonitorOptions): Promise<{ url: string; close(): Promise<void> }> {
  const closing = new AbortController();
  const paths = routes(options, closing.signal);
  function answer(method = '', url = ''): Promise<Reply> {
    const route = paths.get(url.split('?')[0] ?? '');
    if (!route) return Promise.resolve(json(404, { error: 'There are only /metrics and /health.' }));
    if (method !== 'GET' && method !== 'HEAD') return Promise.resolve(json(405, { error: 'Use GET.' }));
    return route().catch((err: unknown) => {
      options.logger.error({ err }, 'The monitor failed');
      return json(500, { error: "The worker's log says what failed." });
    });
  }
  const server = createServer(({ method, url }, response) => {
    void answer(method, url).then(({ status, type, body }) =>
      response.writeHead(status, { 'content-type': type, 'cache-control': 'no-store', allow: 'GET, HEAD' }).end(body),
    );
  });

  // To Node an empty host means every interface.
  const host = options.host || '127.0.0.1';
  try {
    await once(server.listen(options.port, host), 'listening');
  } catch (cause) {
    const problem = `The monitor cannot listen on ${host}, port ${options.port} (${messageOf(cause)}).`;
    throw new TakebackError('usage', `${problem} Choose another port or host.`, { cause });
  }
  const bound = server.address() as AddressInfo;
  return {
    url: `http://${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}`,
    async close() {
      closing.abort();
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

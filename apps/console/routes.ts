import { type Context, Hono } from 'hono';
import { stream } from 'hono/streaming';
import type { z } from 'zod';
import { messageOf, TakebackError } from '../../contract/errors.js';
import { type Json, sameJson } from '../../contract/common/json.js';
import { parseJson } from '../../contract/plan/read/json.js';
import { readBytes, readJson, readPart } from '../api/request.js';
import type { BulkOptions, Operator } from '../../client/operator/index.js';
import { allStuck } from '../../client/saga-state.js';
import type { Takeback } from '../../client/takeback.js';
import { overviewReader } from './overview.js';
import { MAX_BODY_BYTES, requests } from './requests.js';
import { dryRun, sagaView, shownOutcome } from './saga.js';
import type { BulkLine } from './views.js';

const queryOf = <T>(c: Context, schema: z.ZodType<T>): T => readPart('query', schema, c.req.query());

const changed = (what: string): TakebackError =>
  new TakebackError('refused', `${what} Nothing was decided. Close this, and look again.`);

function resultOf(text: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    if (!(error instanceof TakebackError)) throw error;
    throw new TakebackError('usage', 'The result is not JSON. Nothing was decided.', { faults: error.faults });
  }
}

/** `closing` stops a decision for many from sending any more. */
export function routes(takeback: Takeback, ops: Operator, closing: AbortSignal): Hono {
  const api = new Hono();
  const overview = overviewReader(takeback, ops);

  async function decisionOf<T extends { by?: string }>(c: Context, schema: z.ZodType<T>): Promise<T> {
    const body = readPart('body', schema, readJson(await readBytes(c.req.raw, MAX_BODY_BYTES)));
    if ((body.by ?? ops.name) === undefined) throw new TakebackError('usage', 'Say who you are. Nothing was decided.');
    return body;
  }

  /** Refuses if the step was repaired, or got stuck again, since the person read about it. */
  async function requireStuck(id: string, step: string | undefined, since: string): Promise<void> {
    const stuck = allStuck(await takeback.get(id).ledger());
    if (!stuck.some((each) => each.step === step && each.since === since))
      throw changed(`Saga ${id} is no longer stuck in the way that you saw.`);
  }

  /** The work goes on if the page is closed. */
  function forEach(c: Context, decide: (options: BulkOptions) => Promise<unknown>): Response {
    c.header('Content-Type', 'application/x-ndjson');
    return stream(c, async (out) => {
      const write = (line: BulkLine): Promise<unknown> => out.writeln(JSON.stringify(line));
      const writes: Promise<unknown>[] = [];
      await decide({
        signal: closing,
        onOutcome: (each) => writes.push(shownOutcome(takeback, each).then((outcome) => write({ outcome }))),
      }).catch((error: unknown) => write({ error: { code: 'internal', message: messageOf(error) } }));
      await Promise.all(writes);
    });
  }

  /** A decision for one saga. Its ledger is not sent back: the page reads that through `sagaView`. */
  function post<T extends { by?: string }>(
    path: string,
    schema: z.ZodType<T>,
    decide: (body: T) => Promise<unknown>,
  ): void {
    api.post(path, async (c) => {
      await decide(await decisionOf(c, schema));
      return c.body(null, 204);
    });
  }

  api.get('/overview', async () => Response.json(await overview()));
  api.get('/sagas', async (c) => Response.json(await takeback.list(queryOf(c, requests.sagas))));
  api.get('/saga', async (c) => Response.json(await sagaView(takeback, queryOf(c, requests.saga).id)));
  api.get('/dry-run', async (c) => {
    const { id, ...scope } = queryOf(c, requests.dryRun);
    return Response.json(await dryRun(takeback, ops, id, scope));
  });

  for (const verb of ['approve', 'reject'] as const) {
    api.post(`/${verb}`, async (c) => {
      const { targets, ...decision } = await decisionOf(c, requests[verb]);
      return forEach(c, (options) => ops[`${verb}All`](targets, { ...options, ...decision }));
    });
  }
  api.post('/retry', async (c) => {
    const { targets, ...decision } = await decisionOf(c, requests.retry);
    return forEach(c, (options) => ops.retryAll(targets, { ...options, ...decision }));
  });
  post('/resolve', requests.resolve, async ({ id, since, result, ...decision }) => {
    const given = result === undefined ? undefined : resultOf(result);
    await requireStuck(id, decision.step, since);
    return ops.resolve(id, { ...decision, result: given });
  });
  post('/undo', requests.undo, async ({ id, since, seen, ...decision }) => {
    if (since !== undefined) await requireStuck(id, decision.step, since);
    const steps = (await ops.previewUndo(id, decision)).undo.map(({ step }) => step);
    if (!sameJson(steps, seen)) throw changed(`Saga ${id} has moved since the dry run.`);
    return ops.undo(id, decision);
  });
  for (const verb of ['pause', 'resume'] as const) {
    post(`/${verb}`, requests.hold, ({ id, ...decision }) => ops[verb](id, decision));
  }
  for (const verb of ['disable', 'enable'] as const) {
    post(`/${verb}`, requests.switch, ({ kind, name, ...decision }) =>
      ops[verb](kind === 'tool' ? { tool: name } : { agent: name }, decision),
    );
  }
  return api;
}

// What each file of routes is given: the API to add to, and the ways to read and answer a request.
import { type Context, Hono } from 'hono';
import { stream } from 'hono/streaming';
import type { z } from 'zod';
import { messageOf, TakebackError } from '../../contract/errors.js';
import { readBytes, readJson, readPart } from '../api/request.js';
import type { BulkOptions, Operator } from '../../client/operator/index.js';
import type { Takeback } from '../../client/takeback.js';
import { MAX_BODY_BYTES } from './requests.js';
import { shownOutcome } from './saga.js';
import type { BulkLine } from './views.js';

interface Decided {
  by?: string;
}

export interface Routing {
  api: Hono;
  takeback: Takeback;
  ops: Operator;
  /** Aborts when the console closes, which stops a decision for many from sending any more. */
  closing: AbortSignal;
  /** Answers a query with JSON. */
  get: <T>(path: string, schema: z.ZodType<T>, read: (query: T) => Promise<unknown>) => void;
  /** A decision for one saga. Its ledger is not sent back: the page reads that through `sagaView`, which redacts it. */
  post: <T extends Decided>(path: string, schema: z.ZodType<T>, decide: (body: T) => Promise<unknown>) => void;
  /** A decision for many, answered with one line for each. The work goes on if the page is closed. */
  postEach: <T extends Decided>(
    path: string,
    schema: z.ZodType<T>,
    decide: (body: T, options: BulkOptions) => Promise<unknown>,
  ) => void;
  /** Reads the body of a decision, for a route that answers in its own way. */
  decisionOf: <T extends Decided>(c: Context, schema: z.ZodType<T>) => Promise<T>;
}

export const changed = (what: string): TakebackError =>
  new TakebackError('refused', `${what} Nothing was decided. Close this, and look again.`);

export function routing(takeback: Takeback, ops: Operator, closing: AbortSignal): Routing {
  const api = new Hono();

  async function decisionOf<T extends Decided>(c: Context, schema: z.ZodType<T>): Promise<T> {
    const body = readPart('body', schema, readJson(await readBytes(c.req.raw, MAX_BODY_BYTES)));
    if ((body.by ?? ops.name) === undefined) throw new TakebackError('usage', 'Say who you are. Nothing was decided.');
    return body;
  }

  function streamOutcomes(c: Context, decide: (options: BulkOptions) => Promise<unknown>): Response {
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

  return {
    api,
    takeback,
    ops,
    closing,
    decisionOf,
    get(path, schema, read) {
      api.get(path, async (c) => Response.json(await read(readPart('query', schema, c.req.query()))));
    },
    post(path, schema, decide) {
      api.post(path, async (c) => {
        await decide(await decisionOf(c, schema));
        return c.body(null, 204);
      });
    },
    postEach(path, schema, decide) {
      api.post(path, async (c) => {
        const body = await decisionOf(c, schema);
        return streamOutcomes(c, (options) => decide(body, options));
      });
    },
  };
}

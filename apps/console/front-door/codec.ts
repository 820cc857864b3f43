// Temporal's codec protocol. It decodes for a person to read, and never encrypts: what is encrypted counts as trusted.
import { createHmac } from 'node:crypto';
import type { Payload } from '@temporalio/common';
import { type Context, Hono } from 'hono';
import { cors } from 'hono/cors';
import { timingSafeEqual } from 'hono/utils/buffer';
import { z } from 'zod';
import { unlessNotFound } from '../../../client/link.js';
import { linkOf, type Takeback } from '../../../client/takeback.js';
import type { Ledger } from '../../../contract/ledger/ledger.js';
import { ApiError } from '../../api/errors.js';
import { readBytes, readJson, readPart } from '../../api/request.js';
import { answerError } from './errors.js';
import { readable } from './readable.js';
import { sagaOfWorkflow } from './signals.js';

const MAX_BODY_BYTES = 16 * 1024 * 1024;
/** A page asks for each of its payloads by itself, all at about the same time. */
const LEDGER_REUSE = 1000;

const bytes = z.base64().transform((text) => Buffer.from(text, 'base64'));
const payloadsBody = z.object({
  payloads: z.array(z.object({ metadata: z.record(z.string(), bytes).optional(), data: bytes.nullish() })).nullish(),
});

async function payloadsOf(c: Context): Promise<Payload[]> {
  return readPart('body', payloadsBody, readJson(await readBytes(c.req.raw, MAX_BODY_BYTES))).payloads ?? [];
}

function answer(payloads: Payload[]): Response {
  const base64 = (data: Uint8Array | null | undefined): string => Buffer.from(data ?? []).toString('base64');
  return Response.json({
    payloads: payloads.map(({ metadata, data }) => ({
      metadata: Object.fromEntries(Object.entries(metadata ?? {}).map(([name, value]) => [name, base64(value)])),
      data: base64(data),
    })),
  });
}

/** A UI with no key gets only the names of an encrypted saga's signals. The whole answer travels beside them. */
function wholeOf(payload: Payload): Payload {
  const data = payload.metadata?.['takeback-whole'];
  return data ? { metadata: { encoding: Buffer.from('binary/encrypted') }, data } : payload;
}

export function codecRoutes(takeback: Takeback): Hono {
  let last: { id: string; at: number; ledger: Promise<Ledger | undefined> } | undefined;

  /** The saga whose page asks. Another site's UI does not say. */
  function ledgerFor(c: Context): Promise<Ledger | undefined> | undefined {
    const workflow = /\/namespaces\/[^/]+\/workflows\/([^/?#]+)/.exec(c.req.header('Referer') ?? '')?.[1];
    if (workflow === undefined) return undefined;
    const id = sagaOfWorkflow(decodeURIComponent(workflow));
    if (last?.id !== id || Date.now() - last.at > LEDGER_REUSE)
      last = { id, at: Date.now(), ledger: unlessNotFound(takeback.get(id).ledger()) };
    return last.ledger;
  }

  return new Hono()
    .post('/encode', async (c) => answer(await payloadsOf(c)))
    .post('/decode', async (c) => {
      const [given, ledger] = [await payloadsOf(c), await ledgerFor(c)];
      const shown: Payload[] = [];
      for (const payload of given) {
        let decoded = [wholeOf(payload)];
        for (const codec of takeback.temporal.options.loadedDataConverter.payloadCodecs.toReversed())
          decoded = await codec.decode(decoded);
        shown.push(await readable(linkOf(takeback), decoded[0] ?? payload, ledger));
      }
      return answer(shown);
    });
}

/** A UI on another site cannot send the token, so this address holds a secret. It only decodes, and does not give the token away. */
export const codecPath = (token: string): string =>
  `/codec-for/${createHmac('sha256', token).update('codec').digest('base64url')}`;

/** The codec for a Temporal UI that runs elsewhere, such as Temporal Cloud's. */
export function codecAlone(takeback: Takeback, origin: string, token: string, onError: (error: unknown) => void): Hono {
  return new Hono()
    .basePath('/codec-for/:secret')
    .use(async (c, next) => {
      const isOurs = await timingSafeEqual(`/codec-for/${c.req.param('secret')}`, codecPath(token));
      if (!isOurs)
        throw new ApiError('unauthorized', 'Use the codec address that the console printed when it started.');
      if ((c.req.header('Origin') ?? origin) !== origin)
        throw new ApiError('forbidden', 'The codec answers only the site that --codec-for names.');
      await next();
      c.header('Cache-Control', 'no-store');
    })
    .use(cors({ origin, allowMethods: ['POST'], allowHeaders: ['Content-Type', 'X-Namespace'] }))
    .route('/', codecRoutes(takeback))
    .onError((error) => answerError(error, onError));
}

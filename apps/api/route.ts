// One description of a route serves both the server and the OpenAPI document.
import type { z } from 'zod';
import type { Catalog } from '../../contract/catalog/catalog.js';
import type { Sagas } from './sagas.js';
import type { Reply, ResponseName } from './schemas.js';
import type { Bearer, Purpose } from './token.js';

interface Given<Params, Query, Body> {
  params: Params;
  query: Query;
  body: Body;
  /** The body as it was sent. */
  bytes: Uint8Array;
  bearer: Bearer;
  sagas: Sagas;
  catalog: Catalog;
  /** Aborted when the caller hangs up. */
  signal: AbortSignal;
}

export interface Route<Params = unknown, Query = unknown, Body = unknown, Name extends ResponseName = ResponseName> {
  operationId: string;
  method: 'get' | 'put' | 'post';
  path: string;
  summary: string;
  /** The only kind of token that it takes. */
  purpose: Purpose;
  params?: z.ZodType<Params>;
  query?: z.ZodType<Query>;
  /** A plan has a reader of its own, and the route is given its bytes. */
  body?: z.ZodType<Body> | 'plan';
  response: Name;
  handle(given: Given<Params, Query, Body>): Reply<Name> | Promise<Reply<Name>>;
}

export function route<Params, Query, Body, Name extends ResponseName>(spec: Route<Params, Query, Body, Name>): Route {
  return spec;
}

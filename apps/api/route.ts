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
  /** The `Last-Event-ID` header. */
  lastEventId: string | undefined;
  bearer: Bearer;
  sagas: Sagas;
  catalog: Catalog;
  /** Aborted when the caller hangs up. */
  signal: AbortSignal;
}

/** The items of a stream. They are read once the response has begun. */
export type Items = (signal: AbortSignal) => AsyncIterable<Reply<'Event'>>;
type Answer<Name extends ResponseName> = Name extends 'Event' ? Items : Reply<Name>;

export interface Route<Params = unknown, Query = unknown, Body = unknown, Name extends ResponseName = ResponseName> {
  operationId: string;
  method: 'get' | 'put' | 'post';
  path: string;
  summary: string;
  /** The only kinds of bearer token that it takes. With none, it needs no such token. */
  purposes: readonly Purpose[];
  params?: z.ZodType<Params>;
  query?: z.ZodType<Query>;
  /** A plan has a reader of its own, and the route is given its bytes. */
  body?: z.ZodType<Body> | 'plan';
  /** `Event` is sent as a stream, and any other as JSON. */
  response: Name;
  handle(given: Given<Params, Query, Body>): Answer<Name> | Promise<Answer<Name>>;
}

/** What the documents need of a route. */
export type RouteSpec = Omit<Route, 'handle'>;

export function route<Params, Query, Body, Name extends ResponseName>(spec: Route<Params, Query, Body, Name>): Route {
  return spec;
}

// The client's side of a call to a wrapped server.
import type { ClientCapabilities, Progress } from '@modelcontextprotocol/client';

/** A server's own request: for roots, sampling or elicitation. */
export interface ServerRequest {
  method: 'roots/list' | 'sampling/createMessage' | 'elicitation/create';
  params?: Record<string, unknown>;
}

export type AskClient = (request: ServerRequest, signal: AbortSignal) => Promise<unknown>;

/** The capability that a client needs for each. */
export const CAPABILITY_FOR = {
  'roots/list': 'roots',
  'sampling/createMessage': 'sampling',
  'elicitation/create': 'elicitation',
} as const;

export type Askable = Pick<ClientCapabilities, 'roots' | 'sampling' | 'elicitation'>;

/** A client that waits for a call's answer. */
export interface Requester {
  /** The request's `_meta`, less takeback's own keys and the progress token. */
  meta?: Record<string, unknown>;
  /** Aborted when the client cancels the call. */
  cancelled: AbortSignal;
  onprogress?: (progress: Progress) => void;
  /** Undefined once the client has gone, or if it cannot answer such a request. */
  ask(request: ServerRequest, signal: AbortSignal): Promise<unknown> | undefined;
}

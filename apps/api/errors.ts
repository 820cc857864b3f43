// Every failure as JSON: a stable code, what went wrong, and the next step.
import { z } from 'zod';
import { type ErrorCode, type Fault, TakebackError } from '../../contract/errors.js';

type ApiCode = ErrorCode | 'unauthorized' | 'forbidden' | 'too-large' | 'internal';

export class ApiError extends Error {
  readonly faults: Fault[] = [];

  constructor(
    readonly code: ApiCode,
    message: string,
  ) {
    super(message);
  }
}

const RESEND =
  'It may have been taken, and may still be carried out. If it had a callId or plan id, send it again later with the same one, and it takes effect once. If not, do not send it again: it could happen twice.';

/** A `message` replaces the error's own, which names the host's addresses and folders. */
const ANSWERS: Record<ApiCode, { status: number; next: string; message?: string }> = {
  usage: { status: 400, next: 'Fix the request; /openapi.json describes it.' },
  unauthorized: { status: 401, next: 'Get a token from the host, and send it as "Authorization: Bearer TOKEN".' },
  forbidden: { status: 403, next: 'Use a token that was minted for this.' },
  'not-found': { status: 404, next: 'Check the path and the id. A live saga is opened with PUT /sagas/{id}.' },
  'id-in-use': { status: 409, next: 'Choose another id.' },
  refused: { status: 409, next: 'Do not send it again unchanged. Read the status of the saga.' },
  'too-large': { status: 413, next: 'Pass large values by name, or ask the host to raise the limit.' },
  'invalid-plan': { status: 422, next: 'Fix each fault, and send the plan again.' },
  internal: { status: 500, next: RESEND, message: 'The server failed; its log says why.' },
  'invalid-config': { status: 500, next: 'Tell the operator.', message: "The server's config is not usable." },
  'unknown-format': { status: 500, next: 'Tell the operator.', message: 'This server cannot read the saga.' },
  'no-server': { status: 503, next: RESEND, message: 'Temporal cannot be reached.' },
  'no-worker': { status: 503, next: RESEND, message: 'No worker answers.' },
  'no-store': { status: 503, next: 'Tell the operator.', message: 'A large value could not be stored or read.' },
  'no-key': { status: 503, next: RESEND, message: 'An encryption key is missing.' },
  stalled: { status: 503, next: 'Tell the operator.', message: 'The saga is making no progress.' },
  timeout: { status: 504, next: RESEND, message: 'No answer came in time.' },
};

export const errorSchema = z.object({
  error: z.object({
    code: z.enum(Object.keys(ANSWERS) as ApiCode[]),
    message: z.string(),
    next: z.string(),
    faults: z.array(z.object({ path: z.string(), message: z.string() })),
  }),
});

/** `nextFor` replaces the advice, which is written for an agent. */
export function errorResponse(error: unknown, nextFor?: (status: number) => string): Response {
  const known = error instanceof ApiError || error instanceof TakebackError ? error : new ApiError('internal', '');
  const { code } = known;
  const { status, next, message } = ANSWERS[code];
  const told = message ? { message, faults: [] } : { message: known.message, faults: known.faults };
  const headers = status === 401 ? { 'WWW-Authenticate': 'Bearer' } : undefined;
  return Response.json({ error: { code, ...told, next: nextFor?.(status) ?? next } }, { status, headers });
}

export function faultsOf({ issues }: z.ZodError): Fault[] {
  return issues.slice(0, 20).map(({ path, message }) => ({ path: path.join('.'), message: message.slice(0, 300) }));
}

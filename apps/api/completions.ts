// A provider's answer to a deferred step. The token in the path is its only credential, so no answer or log repeats the path.
import { z } from 'zod';
import type { Takeback } from '../../client/takeback.js';
import { TakebackError } from '../../contract/errors.js';
import { errorResponse } from './errors.js';
import { readBytes, readJson, readPart } from './request.js';
import type { RouteSpec } from './route.js';
import { responses } from './schemas.js';

const RETRY_AFTER_SECONDS = 30;
const SEND_AGAIN = 'Send it again later. The same answer counts once, however often it comes.';
const NEXT: Record<number, string> = {
  400: 'Send a POST whose body is {"result": …} or {"refused": "why"}.',
  404: 'Do not send it again. Check that the token is whole.',
  409: 'Do not send it again. Tell the operator that the answers disagree.',
  413: 'Send a smaller result, or ask the host to raise the limit.',
};

const params = z.object({ token: z.string().describe("The tool's completionToken. It is a secret") });
const body = z
  .strictObject({
    result: z.unknown().optional().describe('It went through. What the tool would have returned, or null'),
    refused: z.string().optional().describe('It did nothing, and never will. The reason'),
  })
  .refine((body) => Object.keys(body).length === 1, 'expected either result or refused')
  .meta({ description: 'Exactly one of result and refused', minProperties: 1, maxProperties: 1 });

export const completionRoute = {
  operationId: 'complete',
  method: 'post',
  path: '/completions/{token}',
  summary: "Give a provider's answer to a deferred call or undo. It takes no bearer token",
  purposes: [],
  params,
  body,
  response: 'Completion',
} as const satisfies RouteSpec;

/** A 4xx never changes on a retry. After a 5xx, a retry is both needed and safe. */
export async function answerCompletion(
  takeback: Takeback,
  token: string,
  request: Request,
  { maxBodyBytes, onError }: { maxBodyBytes: number; onError: (error: unknown) => void },
): Promise<Response> {
  try {
    // A program that previews a link must complete nothing.
    if (request.method !== 'POST') throw new TakebackError('usage', 'A completion is sent with POST. Nothing was run.');
    const { result, refused } = readPart('body', body, readJson(await readBytes(request, maxBodyBytes)));
    const receipt = await takeback.complete(token, refused === undefined ? { result } : { refused });
    return Response.json(responses.Completion.parse(receipt));
  } catch (error) {
    const response = errorResponse(error, (status) => NEXT[status] ?? SEND_AGAIN);
    if (response.status < 500) return response;
    if (!request.signal.aborted) onError(error);
    response.headers.set('Retry-After', String(RETRY_AFTER_SECONDS));
    return response;
  }
}

import { TakebackError } from '../../../contract/errors.js';
import { ApiError, errorResponse } from '../../api/errors.js';

/** In the form that the Temporal UI shows. */
export function answerError(error: Error, onError: (error: unknown) => void): Response {
  const known = error instanceof ApiError || error instanceof TakebackError;
  if (!known) onError(error);
  return Response.json(
    { message: known ? error.message : 'The console failed; its log says why.' },
    errorResponse(error),
  );
}

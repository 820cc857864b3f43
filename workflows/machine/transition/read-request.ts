// Whether an Update or a signal holds a request of the SDK. Anyone with a connection can send one.
import { isObject, jsonBytes } from '../../../contract/common/json.js';
import { endDigest, type LiveRequest } from '../../../contract/ledger/live.js';
import { LIMITS } from '../../../contract/limits.js';

const areTexts = (...values: unknown[]): boolean => values.every((value) => typeof value === 'string');
const areOptionalTexts = (...values: unknown[]): boolean => areTexts(...values.filter((value) => value !== undefined));
const areShort = (...values: unknown[]): boolean =>
  areOptionalTexts(...values) && values.every((value) => String(value).length <= LIMITS.textLength);

function isActor(given: unknown): boolean {
  if (!isObject(given)) return given === undefined;
  const { agent, context, queue } = given;
  return (
    areShort(agent, queue) &&
    (context === undefined || (isObject(context) && jsonBytes(context) <= LIMITS.contextBytes))
  );
}

export function isLiveRequest(request: unknown): request is LiveRequest {
  if (!isObject(request) || !areTexts(request.digest) || !areShort(request.branch, request.replyTo)) return false;
  const { select } = request;
  switch (request.ask) {
    case 'call':
    case 'check':
      return request.args !== undefined && areTexts(request.tool, request.callId, request.likeness);
    case 'undo':
      return (
        isObject(select) &&
        areOptionalTexts(select.step, select.matching, select.to, select.turn === true ? '' : select.turn)
      );
    case 'redo':
      return isObject(select) && areOptionalTexts(select.step, select.turn, select.session);
    case 'keep':
      return areTexts(request.step) && areShort(request.by, request.reason);
    case 'turn':
      return areShort(request.title);
    case 'plan':
      return areTexts(request.name) && request.plan !== undefined;
    case 'branch':
      return areTexts(request.name) && (request.kind === 'child' || request.kind === 'saga') && isActor(request.as);
    case 'end':
      return (
        request.digest === endDigest(request.branch as string) &&
        (request.as === 'complete' || request.as === 'unwind') &&
        areShort(request.reason)
      );
    case 'note':
      return areTexts(request.kind, request.key, request.value);
    default:
      return false;
  }
}

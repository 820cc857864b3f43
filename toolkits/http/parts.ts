// The resource of a conflict, for a person to compare. Its ETag would tell them nothing.
import { jsonPart, type StateParts } from '../../contract/ledger/comparison.js';
import type { Resource } from './options.js';

export function resourceParts({
  before,
  after,
  now,
}: {
  before: Resource;
  after?: Resource;
  now?: Resource;
}): StateParts {
  // If another write came just after the call, or the call was only accepted, nobody saw what it left.
  const left: unknown = (after?.overtaken ?? after?.partial) ? undefined : after?.body;
  return { parts: [jsonPart('The resource', [before.body, left, now?.body], ['body'])] };
}

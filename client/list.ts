import { TakebackError } from '../contract/errors.js';
import { type SagaSummary, STATUSES } from '../contract/ledger/ledger.js';
import { excerpt } from '../contract/common/text.js';
import type { ListFilter } from '../platform/history/list.js';
import type { Link } from './link.js';

export type { ListFilter };

export async function listSagas(
  link: Link,
  { status, agent, tool, limit = 100 }: ListFilter,
  test: (saga: SagaSummary) => boolean = () => true,
): Promise<SagaSummary[]> {
  if (status !== undefined && !STATUSES.includes(status))
    throw new TakebackError('usage', `status: expected one of ${STATUSES.join(', ')}, got ${excerpt(status)}.`);
  if (!(limit >= 1)) throw new TakebackError('usage', `limit: expected a number from 1 up, got ${excerpt(limit)}.`);
  const wanted = (saga: SagaSummary): boolean =>
    test(saga) &&
    (!status || saga.status === status) &&
    (!agent || saga.agent === agent) &&
    (!tool || saga.tools.includes(tool));
  return link.backend.listSagas({ status, agent, limit }, wanted);
}

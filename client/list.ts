import type { SagaSummary } from '../contract/ledger.js';
import { findSagas, type ListFilter } from '../history/list.js';
import { type Link, reach } from './link.js';

export type { ListFilter };

export function listSagas(
  link: Link,
  filter: ListFilter,
  test?: (saga: SagaSummary) => boolean,
): Promise<SagaSummary[]> {
  return reach(link, () => findSagas(link.client, filter, test), 300_000);
}

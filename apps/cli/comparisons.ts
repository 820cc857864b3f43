import pLimit from 'p-limit';
import { operator } from '../../client/operator/index.js';
import { allStuck } from '../../client/saga-state.js';
import type { Takeback } from '../../client/takeback.js';
import { messageOf } from '../../contract/errors.js';
import { type Comparison, needsComparison } from '../../contract/ledger/comparison.js';
import type { Ledger } from '../../contract/ledger/ledger.js';

/** One for each stuck step whose state a person has to judge. It never throws: the rest of the ledger is still shown. */
export function comparisonsOf(takeback: Takeback, ledger: Ledger): Promise<Comparison[]> {
  return pLimit(8).map(allStuck(ledger).filter(needsComparison), ({ step = '' }) =>
    operator(takeback)
      .compare(ledger.id, { step })
      .catch((error: unknown) => ({ step, notRead: messageOf(error), parts: [], more: 0, notes: [] })),
  );
}

import { TakebackError } from '../contract/errors.js';
import { readIdentity } from '../contract/protocol/identity.js';
import { FORMAT, hasEnded, type Identity } from '../contract/ledger/ledger.js';
import type { LiveLimits } from '../contract/ledger/live.js';
import { readLimits, readSagaId } from '../contract/protocol/live-input.js';
import { START_OPTIONS, WORKFLOWS } from '../contract/protocol/names.js';
import { excerpt } from '../contract/common/text.js';
import { send } from './command.js';
import type { Link } from './link.js';
import { liveHandle, type LiveSaga } from './live.js';
import { LiveRequests } from './live-requests.js';
import { ledgerAt } from './read.js';
import { startFirst } from './start.js';
import { type Traced, withTrace } from './trace.js';

export type LiveOptions = Identity & LiveLimits & Traced;

export async function openLive(
  link: Link,
  id: string,
  { keepUndoFor, undoDepth, ...given }: LiveOptions,
): Promise<LiveSaga> {
  const { identity, faults } = readIdentity(withTrace(given));
  if (faults.length > 0) throw new TakebackError('usage', 'The options of open are not usable.', { faults });
  const { backend, taskQueue } = link;
  const who = { agent: identity.agent, user: identity.user };
  const options = {
    ...START_OPTIONS,
    workflowId: readSagaId(id),
    taskQueue,
    args: [identity, readLimits({ keepUndoFor, undoDepth }), FORMAT],
  };
  if ((await startFirst(link, WORKFLOWS.live, options)) !== undefined)
    return liveHandle(new LiveRequests(link, id, options), identity);

  const head = await backend.locate(id);
  const ledger = await ledgerAt(link, head);
  const isOurs = ledger.setup
    ? ledger.live && ledger.agent === who.agent && ledger.user === who.user
    : head.type === WORKFLOWS.live;
  if (!isOurs) {
    throw new TakebackError(
      'id-in-use',
      `The id ${excerpt(id)} belongs to a plan, or to another agent or user. Give this saga a new id.`,
    );
  }
  if (ledger.live?.closing ?? hasEnded(ledger.status)) await send(link, id, { action: 'open' });
  return liveHandle(new LiveRequests(link, id, head), identity);
}

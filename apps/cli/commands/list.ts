import { hasEnded, type Status } from '../../../contract/ledger/ledger.js';
import { oneLine } from '../../../contract/common/text.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { listing } from '../render/listing.js';
import { brief, dim, relativeTime, statusWord } from '../render/style.js';
import { withClient, type Options } from '../session.js';

export default async function list(
  options: Options & { status?: Status; agent?: string; tool?: string; limit: number },
): Promise<number> {
  const { status, agent, tool, limit } = options;
  const sagas = await withClient(options, ({ takeback }) => takeback.list({ status, agent, tool, limit }));
  const rows = sagas.map((saga) => [
    oneLine(saga.id),
    statusWord(saga.status) + (saga.live ? dim(' (live)') : ''),
    brief(saga.agent, 30),
    // A live saga's count is as of its last change of status.
    `${saga.steps}${saga.live && !hasEnded(saga.status) ? '+' : ''}`,
    relativeTime(saga.startedAt),
    brief(saga.goal, 60),
  ]);
  const empty = (status ?? agent ?? tool) ? 'No saga matches.' : 'No sagas yet.';
  printJson(sagas);
  print(listing(['SAGA', 'STATUS', 'AGENT', 'STEPS', 'STARTED', 'GOAL'], rows, { empty, cut: sagas.length >= limit }));
  return EXIT.ok;
}

import type { SearchFilter } from '../../../client/list.js';
import { oneLine } from '../../../contract/common/text.js';
import { hasEnded } from '../../../contract/ledger/ledger.js';
import { EXIT } from '../exit.js';
import { print, printJson, warn } from '../output.js';
import { command } from '../render/command.js';
import { listing } from '../render/listing.js';
import { brief, dim, relativeTime, statusWord } from '../render/style.js';
import { withClient, type Options } from '../session.js';

export default async function list(options: Options & SearchFilter): Promise<number> {
  const { id, status, agent, tool, since, until, limit, after } = options;
  const filter = { id, status, agent, tool, since, until };
  const { sagas, next } = await withClient(options, ({ takeback }) => takeback.search({ ...filter, limit, after }));
  const rows = sagas.map((saga) => [
    oneLine(saga.id),
    statusWord(saga.status) +
      (saga.live ? dim(' (live)') : '') +
      (saga.deferred ? dim(` (answer due ${relativeTime(saga.deferred.until)})`) : ''),
    brief(saga.agent, 30) + dim(saga.subAgents ? ` + ${brief(saga.subAgents.join(', '), 30)}` : ''),
    // A live saga's count is as of its last change of status.
    `${saga.steps}${saga.live && !hasEnded(saga.status) ? '+' : ''}`,
    relativeTime(saga.startedAt),
    brief(saga.goal, 60),
  ]);
  const empty = (after ?? Object.values(filter).find(Boolean)) ? 'No saga matches.' : 'No sagas yet.';
  printJson(sagas);
  print(listing(['SAGA', 'STATUS', 'AGENT', 'STEPS', 'STARTED', 'GOAL'], rows, { empty, cut: false }));
  if (next === undefined) return EXIT.ok;
  const flags = Object.entries({ ...filter, limit, after: next });
  const words = flags.flatMap(([flag, value]) => (value ? [`--${flag}`, String(value)] : []));
  // On stderr, so that --json has it too.
  warn(dim('There are more. Raise --limit, or get the next page: ') + command('list', undefined, ...words));
  return EXIT.ok;
}

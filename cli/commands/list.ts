import type { Status } from '../../contract/ledger.js';
import { oneLine } from '../../contract/text.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { listing } from '../render/listing.js';
import { brief, relativeTime, statusWord } from '../render/style.js';
import { reading, type Options } from '../session.js';

export default async function list(
  options: Options & { status?: Status; agent?: string; tool?: string; limit: number },
): Promise<number> {
  const { status, agent, tool, limit } = options;
  const sagas = await reading(options, ({ takeback }) => takeback.list({ status, agent, tool, limit }));
  const rows = sagas.map((saga) => [
    oneLine(saga.id),
    statusWord(saga.status),
    brief(saga.agent, 30),
    String(saga.steps),
    relativeTime(saga.startedAt),
    brief(saga.goal, 60),
  ]);
  const empty = (status ?? agent ?? tool) ? 'No saga matches.' : 'No sagas yet.';
  printJson(sagas);
  print(listing(['SAGA', 'STATUS', 'AGENT', 'STEPS', 'STARTED', 'GOAL'], rows, { empty, cut: sagas.length >= limit }));
  return EXIT.ok;
}

import { operator } from '../../client/operator.js';
import { oneLine } from '../../contract/text.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { command } from '../render/command.js';
import { listing } from '../render/listing.js';
import { brief, red, relativeTime } from '../render/style.js';
import { reading, type Options } from '../session.js';

export default async function stuck(options: Options & { agent?: string; limit: number }): Promise<number> {
  const { agent, limit } = options;
  const sagas = await reading(options, ({ takeback }) => operator(takeback).stuck({ agent, limit }));
  const rows = sagas.map(({ id, status, reason, stuck, startedAt, endedAt }) => [
    oneLine(id),
    red(oneLine(stuck?.cause ?? status)),
    brief(stuck?.step, 30),
    brief(stuck?.tool, 30),
    brief(stuck?.owner, 30),
    relativeTime(stuck?.since ?? endedAt ?? startedAt),
    brief(stuck?.discrepancy ?? reason),
  ]);
  const heads = ['SAGA', 'CAUSE', 'STEP', 'TOOL', 'OWNER', 'SINCE', 'DISCREPANCY'];
  printJson(sagas);
  print(listing(heads, rows, { empty: 'Nothing is stuck.', cut: sagas.length >= limit }));
  if (sagas[0]) print('', `For the evidence and the ways out: ${command('show', sagas[0].id)}`);
  return EXIT.ok;
}

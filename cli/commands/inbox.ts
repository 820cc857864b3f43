import { operator } from '../../client/operator.js';
import { oneLine } from '../../contract/text.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { command } from '../render/command.js';
import { approvalCount, hasExpired } from '../render/gate.js';
import { listing } from '../render/listing.js';
import { brief, red, relativeTime } from '../render/style.js';
import { reading, type Options } from '../session.js';

/** The default summary starts with the tool's name. */
function callOf({ tool, summary }: { tool: string; summary: string }): string {
  return summary === tool || summary.startsWith(`${tool} (`) ? summary : `${tool}: ${summary}`;
}

export default async function inbox(options: Options & { agent?: string; limit: number }): Promise<number> {
  const { agent, limit } = options;
  const sagas = await reading(options, ({ takeback }) => operator(takeback).inbox({ agent, limit }));
  const rows = sagas.flatMap((saga) =>
    saga.gates.map((gate) => [
      oneLine(saga.id),
      oneLine(gate.code),
      String(gate.tier),
      brief(approvalCount(gate), 30),
      hasExpired(gate) ? red('expired') : relativeTime(gate.deadline),
      brief(saga.agent, 30),
      brief(`${gate.kind === 'undo' ? 'undo of ' : ''}${callOf(gate)}`),
    ]),
  );
  const heads = ['SAGA', 'GATE', 'TIER', 'APPROVALS', 'EXPIRES', 'AGENT', 'CALL'];
  printJson(sagas);
  print(listing(heads, rows, { empty: 'Nothing waits for approval.', cut: sagas.length >= limit }));
  if (sagas[0]) print('', `To see a gate in full and decide it: ${command('show', sagas[0].id)}`);
  return EXIT.ok;
}

import { operator } from '../../../client/operator/index.js';
import { GATE_HEADS, type GateFilter, type GateOrder, gateRow, selectGates } from '../bulk/gates.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { command } from '../render/command.js';
import { listing } from '../render/listing.js';
import { withClient, type Options } from '../session.js';

export default async function inbox(
  options: Options & GateFilter & { sort: GateOrder; limit: number },
): Promise<number> {
  const { agent, sort, limit } = options;
  const all = await withClient(options, ({ takeback }) => operator(takeback).inbox({ agent }));
  const matching = selectGates(all, options, sort);
  const shown = matching.slice(0, limit);
  const gates = new Set(shown.map(({ gate }) => gate));
  const sagas = [...new Set(shown.map(({ saga }) => saga))];
  const empty = all.length > 0 ? 'No open gate matches.' : 'Nothing waits for approval.';
  printJson(sagas.map((saga) => ({ ...saga, gates: saga.gates.filter((gate) => gates.has(gate)) })));
  print(
    listing(
      GATE_HEADS,
      shown.map((each) => gateRow(each)),
      { empty, cut: matching.length > limit },
    ),
  );
  if (sagas[0]) print('', `To see a gate in full and decide it: ${command('show', sagas[0].id)}`);
  return EXIT.ok;
}

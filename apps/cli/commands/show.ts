import { isIdle, waitsForProvider } from '../../../client/saga-state.js';
import { oneLine } from '../../../contract/common/text.js';
import { comparisonsOf } from '../comparisons.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { command } from '../render/command.js';
import { renderLedger } from '../render/ledger.js';
import { bold } from '../render/style.js';
import { withClient, type Options } from '../session.js';
import { fullFields, ledgerWithValues } from '../full-values.js';

export default function show(options: Options & { attempts?: boolean; whole?: boolean }, id: string): Promise<number> {
  return withClient(options, async ({ takeback, target }) => {
    const saga = takeback.get(id);
    const ledger = await ledgerWithValues(takeback, await saga.ledger(), options.whole === true);
    // The embedded server may stop when this command does, and its UI with it.
    const url = target.source === 'embedded' ? undefined : saga.url;
    const comparisons = await comparisonsOf(takeback, ledger);
    printJson(comparisons.length > 0 ? { ...ledger, comparisons } : ledger);
    print(renderLedger(ledger, { url, attempts: options.attempts, comparisons, whole: options.whole }));
    const here = target.source === 'embedded';
    if (!isIdle(ledger) && (here || !waitsForProvider(ledger))) {
      const next = here
        ? `It moves only while a worker runs here, such as that of ${command('dev')}`
        : `If it does not move, look for a worker with ${command('doctor')}`;
      print('', next);
    }
    for (const { id, args, before, after, result } of options.whole ? ledger.steps : []) {
      const preview = ledger.gates.find(({ step }) => step === id)?.preview;
      print('', bold(oneLine(id)), fullFields({ args, preview, before, after, result }));
    }
    return EXIT.ok;
  });
}

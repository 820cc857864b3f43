import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { renderLedger } from '../render/ledger.js';
import { reading, type Options } from '../session.js';

export default function show(options: Options & { attempts?: boolean }, id: string): Promise<number> {
  return reading(options, async ({ takeback, target }) => {
    const saga = takeback.get(id);
    const ledger = await saga.ledger();
    // The embedded server may stop when this command does, and its UI with it.
    const url = target.source === 'embedded' ? undefined : saga.url;
    printJson(ledger);
    print(renderLedger(ledger, { url, attempts: options.attempts }));
    return EXIT.ok;
  });
}

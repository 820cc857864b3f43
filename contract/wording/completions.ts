// Why a completion was not taken.
import type { CompletionNews } from '../protocol/messages.js';

const LEDGER_SAYS = {
  happened: 'the ledger says that it happened',
  partly: 'the ledger says that it stopped halfway',
  nothing: 'the ledger says that it did not happen',
  unknown: 'the saga had stopped waiting for it',
};

interface Subject {
  step: { id: string };
  on: 'call' | 'undo';
  says: 'open' | keyof typeof LEDGER_SAYS;
}

export function contradictionText({ step, on, says }: Subject, { happened, differs }: CompletionNews): string {
  const said = `a completion says that the ${on} of ${step.id} ${happened ? 'happened' : 'was refused'}`;
  return `${said}, but ${differs || says === 'open' ? 'a different answer came first' : LEDGER_SAYS[says]}`;
}

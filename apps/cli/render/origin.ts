import { oneLine } from '../../../contract/common/text.js';
import type { Ledger } from '../../../contract/ledger/ledger.js';
import { redactWith } from '../../../contract/secrets/redact.js';
import { originFacts } from '../../../contract/wording/origin.js';

/** Where in its conversation a step comes from. */
export function originFields(ledger: Ledger, step: string | undefined): Record<string, string> {
  const facts = Object.entries(originFacts(ledger, step)).flatMap(([label, text]): [string, string][] =>
    text ? [[label.toLowerCase(), oneLine(redactWith(ledger, text))]] : [],
  );
  return Object.fromEntries(facts);
}

// Reads large values back from the blob store, for a person who has to decide.
import { withWhole } from '../../client/blobs.js';
import { allStuck } from '../../client/saga-state.js';
import { linkOf, type Takeback } from '../../client/takeback.js';
import { messageOf } from '../../contract/errors.js';
import type { Json } from '../../contract/common/json.js';
import type { Gate, Ledger, Step } from '../../contract/ledger/ledger.js';
import { redactLedger } from '../../contract/secrets/redact.js';
import { oneLine } from '../../contract/common/text.js';
import { print } from './output.js';
import { choose } from './prompt.js';
import { fields, yellow } from './render/style.js';
import { isTruncated, valueLines } from './render/value.js';

/** The redacted ledger, with the full values of its gates and stuck steps, or with `everything` of all steps. */
export async function ledgerWithValues(takeback: Takeback, ledger: Ledger, everything: boolean): Promise<Ledger> {
  const link = linkOf(takeback);
  const { gates, steps, stuck } = ledger;
  const stuckSteps = new Set(allStuck(ledger).map(({ step }) => step));
  const wholeStep = async (step: Step): Promise<Step> => {
    if (!everything && !stuckSteps.has(step.id)) return step;
    const whole = await withWhole(link, step, ['args', 'before', 'after', 'result']);
    if (step.live?.stuck) whole.live = { ...step.live, stuck: await withWhole(link, step.live.stuck, ['expected']) };
    return whole;
  };
  return redactLedger({
    ...ledger,
    gates: await Promise.all(gates.map((gate) => withWhole(link, gate, ['args', 'preview']))),
    steps: await Promise.all(steps.map(wholeStep)),
    ...(stuck && { stuck: await withWhole(link, stuck, ['expected']) }),
  });
}

/** Asks about a gate that has been shown. If any of it was cut short, one more answer prints it all. */
export async function chooseAtGate<Choice extends string>(
  takeback: Takeback,
  gate: Gate,
  question: string,
  choices: readonly Choice[],
  signal?: AbortSignal,
): Promise<Choice> {
  if (![gate.args, gate.preview].some(isTruncated)) return choose(question, choices, { signal });
  for (;;) {
    const answer = await choose(question.replace(/:$/, ', [s]how it all:'), [...choices, 'show'], { signal });
    if (answer !== 'show') return answer;
    try {
      const [args, preview] = await Promise.all([takeback.value(gate.args), takeback.value(gate.preview)]);
      print(fullFields({ args, preview }), '');
    } catch (error) {
      print(yellow(oneLine(messageOf(error))));
    }
  }
}

export function fullFields(values: Record<string, Json | undefined>): string[] {
  return fields(Object.fromEntries(Object.entries(values).map(([name, value]) => [name, valueLines(value, true)])));
}

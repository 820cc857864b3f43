// Checks the result that a person gives for a call, while the saga is still stuck and they can give a better one.
import type { Json } from '../contract/common/json.js';
import { clip } from '../contract/common/text.js';
import { formatFault } from '../contract/errors.js';
import { faultsWithResult } from '../contract/plan/arguments.js';
import type { ResultUse, VerifyRequest } from '../contract/protocol/messages.js';
import { scrubbingClips } from '../contract/secrets/clipping.js';
import { plainSecretsIn } from '../contract/secrets/names.js';
import { secretsIn } from '../contract/secrets/redact.js';
import { Scrubber } from '../contract/secrets/scrub.js';
import { listSteps } from '../contract/wording/phrases.js';
import { unpackValue } from '../platform/blobs/values.js';
import type { Host } from './host.js';

/** The ledger holds a date as text, and a person has no other way to give one. */
const DATE_AS_TEXT = 'expected date, received string';

/** The refusal, if a later step or the undo could not use the result. */
export async function refuseResult(
  { command, resultUse }: VerifyRequest,
  host: Host,
): Promise<{ refusal: string } | undefined> {
  if (command.action !== 'resolve' || !resultUse) return undefined;
  const { result } = command;
  // The saga itself refuses "partly" with no part.
  if (command.as === 'partly' && result === undefined) return undefined;
  const wanted =
    command.as === 'partly' ? "what was done, in the shape of the call's result" : 'what the call would have returned';
  const names = host.catalog.tools.get(resultUse.tool)?.tool.secrets;
  const scrubber = new Scrubber([...secretsIn(result, names, 'result'), ...plainSecretsIn(result)]);
  const scrub = (text: string): string => scrubber.text(text);
  const why = await scrubbingClips(scrub, () => whyUnusable(result, resultUse, host));
  return why === undefined ? undefined : { refusal: `${clip(scrub(why), 1000)}. Give ${wanted}, as JSON` };
}

async function whyUnusable(
  result: Json | undefined,
  use: ResultUse,
  { catalog, store }: Host,
): Promise<string | undefined> {
  const { step, tool, undoable, later } = use;
  const { output, terms } = catalog.tools.get(tool) ?? {};
  const parsed = await output?.parse(result);
  const faults =
    parsed && 'faults' in parsed ? parsed.faults.filter(({ message }) => !message.includes(DATE_AS_TEXT)) : [];
  if (
    result === undefined ||
    (typeof result === 'string' && result.trim() === '' && !(output && faults.length === 0))
  ) {
    if (later.length > 0) return `the result of ${step} is needed by ${listSteps(later.map(({ id }) => id))}`;
    // A tool with no output schema may return nothing, and one with a snapshot can be undone from that. If their undo is
    // ever due, the saga asks for the result then.
    if (result === undefined && terms?.hooks.includes('snapshot')) return undefined;
    return undoable && (faults.length > 0 || result !== undefined) ? `the undo of ${step} needs its result` : undefined;
  }
  if (faults.length > 0) return `the result does not fit the output of ${tool}: ${faults.map(formatFault).join('; ')}`;
  for (const next of later) {
    const args = await unpackValue(store, next.args);
    const unfit = await faultsWithResult(args, step, result, catalog.tools.get(next.tool)?.input);
    if (unfit.length > 0) return `step ${next.id} could not use that result: ${unfit.map(formatFault).join('; ')}`;
  }
  return undefined;
}

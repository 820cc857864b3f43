// What the ledger keeps of a call that happened: its result, the state that it left, and what its postconditions say.
import { formatFault } from '../../contract/errors.js';
import { type Json, jsonBytes } from '../../contract/common/json.js';
import type { Effect } from '../../contract/protocol/messages.js';
import { storable } from '../../contract/common/storable.js';
import { clip } from '../../contract/common/text.js';
import { REDACTED } from '../../contract/secrets/scrub.js';
import { replaceTokens } from '../../contract/secrets/tokens.js';
import type { ResultContext } from '../../contract/tool.js';
import { explain, objectionIn } from './failure.js';
import type { Invocation } from './invocation.js';

/** Stands for what a call returned, if it is known to have happened and its answer never came. */
export const NO_RESULT = Symbol('no result');

/** The state after a call, unless it is unchanged and there is a reason to doubt that the call left it so. */
export async function readStateAfter(invocation: Invocation, result: Json | undefined): Promise<Json | undefined> {
  const now = await invocation.snapshot(result);
  if (!now || now.blind) return undefined;
  const { work, terms } = invocation;
  invocation.sawOldState = invocation.same(now.state, work.before);
  // A provider that knows the key repeats its answer and writes nothing, also if someone has since reverted the call.
  const mayBeRepeat = work.again && terms.idempotency === 'key';
  return (now.maybeHidden || mayBeRepeat) && invocation.sawOldState ? undefined : now.state;
}

const SUMMARIES = [
  ['describeResult', 'summary'],
  ['describeUndo', 'undoSummary'],
] as const;

type ReadAfter = (result: Json | undefined) => Promise<unknown>;

/** The result and the state that the call left, whole and as the ledger holds them. It never throws. */
export async function packResult(
  invocation: Invocation,
  returned: unknown,
  readAfter: ReadAfter,
): Promise<{ effect: Effect; whole: { result?: Json; after?: Json } }> {
  const { tool, job, secrets } = invocation;
  const effect: Effect = { bytes: 0 };
  const whole: { result?: Json; after?: Json } = {};
  try {
    if (returned !== NO_RESULT) {
      secrets.learn('result', returned);
      whole.result = replaceTokens(storable('its result', returned), () => REDACTED);
      secrets.learnPersisted('result', whole.result);
      effect.result = await invocation.pack('its result', whole.result);
    }
  } catch (error) {
    effect.resultLost = explain(error);
  }
  try {
    const after = tool.snapshot ? await readAfter(whole.result) : undefined;
    if (after !== undefined) {
      secrets.learn('snapshot', after);
      whole.after = secrets.withoutOwnTokens(storable('the state that it left', after));
      secrets.learnPersisted('snapshot', whole.after);
      effect.after = await invocation.pack('the state that it left', whole.after);
    }
  } catch (error) {
    job.log.warn({ reason: explain(error) }, 'the state that the call left is not known');
  }
  return { effect, whole };
}

/** The call has happened, so nothing here may throw: whatever else fails, the ledger learns that much. */
export async function effectOf(invocation: Invocation, returned: unknown, readAfter: ReadAfter): Promise<Effect> {
  const { tool, work, job } = invocation;
  const { effect, whole } = await packResult(invocation, returned, readAfter);
  const withResult = <T>(hook: (context: ResultContext) => T | Promise<T>): Promise<T> =>
    invocation.call((context) => {
      const given = {
        ...context,
        ...structuredClone({ before: work.before, after: whole.after }),
        result: effect.resultLost ? returned : structuredClone(whole.result),
      };
      return hook(returned === NO_RESULT ? Object.defineProperty(given, 'result', { get: resultNotKnown }) : given);
    });
  effect.broken = await objectionsTo(invocation, returned, withResult);
  if (effect.broken && tool.onBroken === 'keep' && !changedNothing(invocation, whole.after)) effect.stays = true;
  if (tool.noUndo && (await withResult(tool.noUndo).catch(() => false))) effect.noUndo = true;
  if (tool.changedNothing && (await withResult(tool.changedNothing).catch(() => false))) effect.unchanged = true;
  if (invocation.sawOldState && !effect.unchanged) effect.notShown = true;
  for (const [hook, field] of SUMMARIES) {
    try {
      const describe = tool[hook];
      if (describe) effect[field] = clip(String(await withResult(describe)), 500);
    } catch (error) {
      job.log.warn({ reason: explain(error) }, `${hook} failed`);
    }
  }
  return { ...effect, bytes: jsonBytes(effect) };
}

/** A hook must not go on with a result that nobody has seen. */
export function resultNotKnown(): never {
  throw new Error("the call's result is not known");
}

function changedNothing(invocation: Invocation, after: Json | undefined): boolean {
  try {
    return after !== undefined && invocation.same(after, invocation.work.before);
  } catch {
    return false;
  }
}

async function objectionsTo(
  { tool, entry }: Invocation,
  returned: unknown,
  withResult: (hook: (context: ResultContext) => unknown) => Promise<unknown>,
): Promise<string | undefined> {
  const objections: string[] = [];
  const output = returned !== NO_RESULT && (await entry.output?.parse(returned));
  if (output && 'faults' in output)
    objections.push(`its result does not fit its output schema: ${output.faults.map(formatFault).join('; ')}`);
  for (const [name, postcondition] of Object.entries(tool.postconditions ?? {})) {
    const objection = await withResult(postcondition).then(
      objectionIn,
      (error) => `it could not be checked: ${explain(error)}`,
    );
    if (objection) objections.push(`postcondition "${name}": ${objection}`);
  }
  return objections.length > 0 ? clip(objections.join('; '), 1000) : undefined;
}

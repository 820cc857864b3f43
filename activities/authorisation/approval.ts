// Asks a tool's `approval` rule about one call.
import type { BlobRef } from '../../contract/blobs.js';
import { clip } from '../../contract/common/text.js';
import { messageOf, Refused } from '../../contract/errors.js';
import type { ApprovalContext, EarlierCall } from '../../contract/tool.js';
import { writeSeen } from '../../platform/blobs/earlier.js';
import { NotStored } from '../hooks/failure.js';
import type { Invocation } from '../hooks/invocation.js';
import { type ReadCall, readEarlier } from './earlier.js';
import { strictArgs } from './strict-args.js';

export interface Ruling {
  /** A reason to gate the call, `false` to let it pass, or nothing for the tier's default. */
  answer?: string | false;
  /** The earlier calls that the rule read, for the worker that sends the call. */
  earlierSeen?: BlobRef;
}

const CANNOT_TELL = "the tool's approval rule needs earlier calls that are not fully known";

/** The earlier calls can be thousands, so they are read only once the rule has asked for them. It then runs again. */
export async function rulingOn(invocation: Invocation): Promise<Ruling> {
  if (!invocation.tool.approval) return {};
  const alone = await ask(invocation, undefined);
  if (alone) return alone;
  const calls = await invocation.within(() => readEarlier(invocation));
  if (!calls) return { answer: CANNOT_TELL };
  const ruling = (await ask(invocation, calls)) ?? { answer: CANNOT_TELL };
  const { earlier } = invocation.work;
  if (!earlier) return ruling;
  try {
    return { ...ruling, earlierSeen: await invocation.within(() => writeSeen(invocation.job.blobs, earlier)) };
  } catch (error) {
    throw new NotStored(`its earlier calls could not be put in the blob store: ${messageOf(error)}`);
  }
}

/** Nothing if the rule read what is not known. A bad read counts even if the rule catches its error. */
async function ask(invocation: Invocation, calls: ReadCall[] | undefined): Promise<Ruling | undefined> {
  const { tool, entry } = invocation;
  const seen: { mistake?: Refused; gap?: true; ended?: true } = {};
  const strict = (args: unknown): unknown =>
    strictArgs(args, entry.input, (what) => {
      if (!seen.ended) throw (seen.mistake ??= new Refused(`its approval rule reads ${what}`));
    });
  const notKnown = (): never => {
    seen.gap = true;
    throw new Error('the earlier calls are not known yet');
  };
  const earlier = calls?.map(({ step, state, args }): EarlierCall => {
    const value = args === undefined ? { get: notKnown } : { value: strict(args) };
    return Object.defineProperty({ step, state }, 'args', { ...value, enumerable: true }) as EarlierCall;
  });

  let answer: unknown;
  try {
    answer = await invocation.call((context) =>
      tool.approval?.({
        ...context,
        args: strict(context.args),
        get earlier() {
          return earlier ?? notKnown();
        },
      } satisfies ApprovalContext),
    );
  } catch (error) {
    if (!seen.mistake && !seen.gap) throw error;
  } finally {
    seen.ended = true;
  }
  if (seen.mistake) throw seen.mistake;
  if (seen.gap) return undefined;
  if (!answer) return answer === false ? { answer } : {};
  return { answer: typeof answer === 'string' ? clip(answer, 500) : "the tool's approval rule asks for it" };
}

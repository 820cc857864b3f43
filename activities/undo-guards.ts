// Asks a tool's `undoGuards`, under the undo's lock and just before it is sent.
import { clip } from '../contract/common/text.js';
import { Refused } from '../contract/errors.js';
import type { AttemptReport } from '../contract/protocol/messages.js';
import type { HookContext, UndoContext } from '../contract/tool.js';
import { classify, objectionIn } from './hooks/failure.js';
import type { Invocation } from './hooks/invocation.js';

/** Resolves to nothing if the undo may be sent. */
export async function askUndoGuards(
  invocation: Invocation,
  contextOf: (context: HookContext) => UndoContext,
): Promise<AttemptReport | undefined> {
  const { tool, work } = invocation;
  if (work.skipsGuards) return undefined;
  const objections: string[] = [];
  for (const [name, guard] of Object.entries(tool.undoGuards ?? {})) {
    try {
      const objection = objectionIn(await invocation.call((context) => guard(contextOf(context))));
      if (objection) objections.push(`guard "${name}": ${objection}`);
    } catch (error) {
      const { message = '', retryAfter, status } = classify(error, tool);
      if (error instanceof Refused) objections.push(`guard "${name}": ${message}`);
      else if (objections.length === 0) {
        const failed = clip(`guard "${name}" could not be asked: ${message}`, 500);
        return { outcome: 'not-sent', cause: 'unreadable', message: failed, retryAfter, status };
      }
    }
  }
  if (objections.length === 0) return undefined;
  return { outcome: 'not-sent', cause: 'objected', message: clip(objections.join('; '), 500) };
}

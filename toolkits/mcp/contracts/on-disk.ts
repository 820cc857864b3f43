// A call that a server makes on this machine's disk, with the `workspace` toolkit's checkpoint on each side of it.
import { Unavailable } from '../../../contract/errors.js';
import { canonical } from '../../../contract/common/json.js';
import type { HookContext, Tool } from '../../../contract/tool.js';
import { type Workspace, workspace } from '../../workspace/index.js';
import type { CallToolResult } from '../contract.js';
import { UpstreamError } from '../errors.js';
import type { Hooks } from './by-call.js';

/** The folder that a call changes, and the `.gitignore` lines for what it cannot change there. */
export interface Folder {
  root: string;
  ignore: string[];
}

/** A workspace remembers the hashes of its files, so the latest few are kept. */
const WORKSPACES_KEPT = 8;
const workspaces = new Map<string, Workspace>();

function workspaceOf({ root, ignore }: Folder): Workspace {
  const key = canonical([root, ignore]);
  const space = workspaces.get(key) ?? workspace({ root, ignore });
  workspaces.set(key, space);
  for (const oldest of [...workspaces.keys()].slice(0, -WORKSPACES_KEPT)) workspaces.delete(oldest);
  return space;
}

export function onDisk(folder: Folder, send: (call: HookContext) => Promise<CallToolResult>): Omit<Hooks, 'describe'> {
  const toolOf = (run: typeof send): Tool => workspaceOf(folder).tool({ name: 'call', run });
  const { snapshot, same, lookup, undo, verifyUndo, describeUndo, postconditions, changedNothing, stateParts } =
    toolOf(send);
  return {
    ...{ snapshot, same, lookup, undo, verifyUndo, describeUndo, postconditions, changedNothing, stateParts },
    async run(call): Promise<unknown> {
      let unanswered: Error | undefined;
      const tool = toolOf(async (context) => {
        const answer = await send(context).catch((cause: unknown) => {
          if (!(cause instanceof Unavailable)) unanswered = new Error('the server did not answer', { cause });
          throw cause;
        });
        if (answer.isError) throw new UpstreamError(answer);
        return answer;
      });
      // With no answer the server may still be at work, so an unchanged folder proves nothing yet.
      return Promise.resolve<unknown>(tool.run(call)).catch((error: unknown) => {
        throw unanswered ?? error;
      });
    },
  };
}

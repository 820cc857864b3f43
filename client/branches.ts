// A branch's id works wherever a saga's id does. This is the one place that tells the two apart.
import { TakebackError } from '../contract/errors.js';
import { excerpt } from '../contract/common/text.js';
import type { Ledger } from '../contract/ledger/ledger.js';
import { BRANCH_MARK } from '../contract/ledger/tree.js';
import type { Command } from '../contract/protocol/messages.js';
import type { Refusal } from '../contract/wording/refusals.js';
import { narrow } from '../workflows/machine/index.js';
import { type Link, unlessNotFound } from './link.js';

export interface Place {
  /** The saga whose workflow and ledger hold it. */
  root: string;
  /** Absent if the id is that saga's own. */
  branch?: string;
}

/** A saga's own id may hold the mark too, so the root is the longest start of `id` that names a saga. */
export async function resolveId({ backend }: Link, id: string): Promise<Place> {
  if (!id.includes(BRANCH_MARK)) return { root: id };
  for (let end = id.length; end > 0; end = id.lastIndexOf(BRANCH_MARK, end - 1)) {
    const root = id.slice(0, end);
    if (await unlessNotFound(backend.locate(root))) return root === id ? { root } : { root, branch: id };
  }
  return { root: id };
}

/** The part of the root's ledger that is `branch`. With no branch, all of it. */
export function ledgerOfBranch(whole: Ledger, branch: string | undefined): Ledger {
  const ledger = branch === undefined ? whole : narrow(whole, branch);
  if (ledger) return ledger;
  throw new TakebackError(
    'not-found',
    `Saga ${whole.id} has no branch ${excerpt(branch, 300)}, or no longer holds it.`,
  );
}

/** The command as its root takes it, so that it concerns only this branch. `ledger` is the branch's. */
export function commandInBranch(root: string, ledger: Ledger, command: Command): Command | Refusal {
  const { id: branch, steps, gates, decisions, stuck, status } = ledger;
  if ('gate' in command) {
    const code = command.gate.trim().toUpperCase();
    const isOwn = gates.some((gate) => gate.code === code) || decisions.some(({ gate }) => gate === code);
    return isOwn ? command : { code: 'not-in-branch', what: `gate ${excerpt(command.gate, 20)}` };
  }
  const named = ['step' in command ? command.step : undefined, 'to' in command ? command.to : undefined];
  const outside = named.find((id) => id !== undefined && !steps.some((step) => step.id === id));
  if (outside !== undefined) return { code: 'not-in-branch', what: `step ${excerpt(outside, 60)}` };
  switch (command.action) {
    case 'retry':
    case 'resolve': {
      const step = command.step ?? stuck?.step;
      if (step !== undefined) return { ...command, step };
      return stuck ? { code: 'only-root', root } : { code: 'not-stuck', status };
    }
    case 'undo': {
      // A forced undo is signed for the step that it was stuck on.
      const step = command.step ?? (command.force && stuck?.on === 'undo' ? stuck.step : undefined);
      return { ...command, ...(step !== undefined && { step }), branch };
    }
    case 'cancel':
    case 'close':
      return { ...command, branch };
    case 'open':
    case 'pause':
    case 'resume':
      return { code: 'only-root', root };
  }
}

import { operator } from '../../../client/operator/index.js';
import { allStuck, isOpen } from '../../../client/saga-state.js';
import { TakebackError } from '../../../contract/errors.js';
import type { Ledger } from '../../../contract/ledger/ledger.js';
import { oneLine } from '../../../contract/common/text.js';
import { pickStuck } from '../pick.js';
import { refuseWithId } from '../bulk/ask.js';
import { type AgentOptions, undoAgent } from '../bulk/undo-agent.js';
import { decide, decider } from '../decide.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { remainingLines, section } from '../render/ledger.js';
import { dim, paragraphs, table, yellow } from '../render/style.js';
import { withClient } from '../session.js';

interface UndoOptions extends AgentOptions {
  to?: string;
  turn?: string;
  force?: boolean;
  seen?: string;
}

async function dryRun({ to, turn, force, ...options }: UndoOptions, id: string): Promise<number> {
  const preview = await withClient(options, ({ takeback }) => operator(takeback).previewUndo(id, { to, turn, force }));
  const rows = preview.undo.map(({ step, tool, summary, note }) => [
    oneLine(step),
    dim(oneLine(tool)),
    oneLine(summary) + (note ? yellow(` (${oneLine(note)})`) : ''),
  ]);
  printJson(preview);
  print(
    paragraphs(
      [oneLine(preview.message)],
      section('Would undo, in this order', table(rows)),
      section('Would keep', remainingLines(preview.kept)),
      [dim('This was a dry run: nothing has changed.')],
    ),
  );
  return EXIT.ok;
}

/** The stuck step that the undo is tied to, if any. */
async function stepFor(ledger: Ledger, { step, turn, force }: UndoOptions): Promise<string | undefined> {
  if (!isOpen(ledger) || turn !== undefined) return step;
  if (step === undefined && !(force && allStuck(ledger).some(({ on }) => on === 'undo'))) return undefined;
  const stuck = await pickStuck(ledger, step);
  if (stuck?.on === 'undo') return stuck.step;
  // The saga would take it as a request to undo everything.
  throw new TakebackError(
    'refused',
    `${ledger.id} is not stuck on the undo of ${step ?? stuck?.step}. To undo back to a step, give --to STEP.`,
  );
}

export default function undo(options: UndoOptions, id: string | undefined): Promise<number> {
  if (id === undefined) return undoAgent(options);
  refuseWithId(options, ['agent', 'since', 'until', 'yes']);
  if (options.seen !== undefined && !(options.force && options.step !== undefined))
    throw new TakebackError('usage', '--seen needs --force and --step. Copy the command from `takeback show`.');
  if (options.dryRun) return dryRun(options, id);
  const { reason, to, turn, force, seen } = options;
  const by = decider(options);
  return decide(
    options,
    id,
    async (ops, ledger) => ops.undo(id, { by, reason, to, turn, force, seen, step: await stepFor(ledger, options) }),
    { failIfStuck: true },
  );
}

import { operator } from '../../client/operator.js';
import { oneLine } from '../../contract/text.js';
import { decide, decider, type DecisionOptions } from '../decide.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { remainingLines, section } from '../render/ledger.js';
import { dim, paragraphs, table, yellow } from '../render/style.js';
import { reading } from '../session.js';

interface UndoOptions extends DecisionOptions {
  dryRun?: boolean;
  to?: string;
  force?: boolean;
}

async function dryRun({ to, force, ...options }: UndoOptions, id: string): Promise<number> {
  const preview = await reading(options, ({ takeback }) => operator(takeback).previewUndo(id, { to, force }));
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

export default function undo(options: UndoOptions, id: string): Promise<number> {
  if (options.dryRun) return dryRun(options, id);
  const { reason, to, force } = options;
  const by = decider(options);
  return decide(options, id, (powers) => powers.undo(id, { by, reason, to, force }), { mustClear: true });
}

// The report of `undo --agent`, for a person.
import type { AgentEffect, AgentUndoReport } from '../../../client/operator/index.js';
import { oneLine, plural } from '../../../contract/common/text.js';
import { section } from '../render/ledger.js';
import { bold, brief, dim, paragraphs, table, timestamp, yellow } from '../render/style.js';

const place = ({ at, id, branch, step }: AgentEffect): string[] => [
  dim(timestamp(at)),
  oneLine(branch ?? id),
  oneLine(step),
];

export function renderReport(report: AgentUndoReport, dryRun: boolean): string[] {
  const undone = report.undone.map((effect) => {
    const unverified = effect.verified === false ? dim(' (not verified)') : '';
    const outside = effect.outside ? yellow(' (outside the window: its saga unwound it)') : '';
    return [...place(effect), brief(effect.summary) + unverified + outside];
  });
  const remaining = report.remaining.map((effect) => {
    const { why, summary, certain, reason, correction } = effect;
    const corrected = correction ? `; ${correction} can correct it` : '';
    const text = `${brief(summary)}${certain ? '' : ' (uncertain)'}: ${oneLine(reason + corrected)}`;
    return [...place(effect), yellow(why), text];
  });
  const stopped = report.stopped.map(({ id, step }) =>
    oneLine(step ? `the waiting call ${step} of ${id}` : `plan ${id}`),
  );
  const outside = `Left alone: ${plural(report.outsideWindow, 'effect')} of the same sagas, outside the window.`;
  return paragraphs(
    section(dryRun ? 'Would stop' : 'Stopped', stopped),
    section(dryRun ? 'Would undo, in this order' : 'Undone', table(undone)),
    section(dryRun ? 'Would remain' : 'Remaining', table(remaining)),
    section('Not accounted for', report.gaps.map(oneLine)),
    [bold(oneLine(report.message)), ...(report.outsideWindow > 0 ? [outside] : [])],
  );
}

import type { AgentUndoProgress } from '../../../client/operator/index.js';
import { warn } from '../output.js';
import { dim } from '../render/style.js';

const WIDTH = 20;

/** Draws on stderr: in place on a terminal, and otherwise as one line for each part of the bar that fills. */
export function progressBar(): { draw: (progress: AgentUndoProgress) => void; end: () => void } {
  const inPlace = process.stderr.isTTY && process.env.TERM !== 'dumb';
  let drawn: number | undefined;
  return {
    draw({ undone, left, total }) {
      if (total === 0) return;
      const filled = Math.floor((WIDTH * (undone + left)) / total);
      const line = `${'█'.repeat(filled)}${dim('░'.repeat(WIDTH - filled))} ${undone} of ${total} undone${left > 0 ? `, ${left} passed over` : ''}`;
      if (inPlace) process.stderr.write(`\r${line}\x1b[K`);
      else if (filled !== drawn) warn(line);
      drawn = filled;
    },
    end() {
      if (inPlace && drawn !== undefined) warn('');
    },
  };
}

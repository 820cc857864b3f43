// Finds the consecutive reads of a plan that need not wait for each other's answers.
import type { Catalog } from '../catalog/catalog.js';
import type { Json } from '../common/json.js';
import { LIMITS } from '../limits.js';
import type { Tool } from '../tool.js';
import { referencedSteps } from './references.js';

/** Marks a tool whose reads may depend on the reads before them, so that each waits for its turn. */
export const READS_IN_TURN = Symbol.for('takeback.reads-in-turn');

interface Planned {
  id: string;
  tool: string;
  args: Json;
  group?: number;
  readGroup?: true;
}

/** A tool's own checks may depend on the steps before it, and are there to stop the steps after it. */
function isUncheckedRead({ reversibility, guards, postconditions, confirm, approval }: Tool): boolean {
  return (
    reversibility === 'read' && !confirm && !approval && Object.keys({ ...guards, ...postconditions }).length === 0
  );
}

/** Makes a group of each run of such reads. A written group stays as it is. */
export function withReadGroups(steps: Planned[], { tools }: Catalog): Planned[] {
  const mayJoin = ({ tool, group }: Planned): boolean => {
    const entry = tools.get(tool);
    return group === undefined && entry !== undefined && isUncheckedRead(entry.tool) && !(READS_IN_TURN in entry.tool);
  };
  const joins = (run: Planned[], step: Planned): boolean =>
    run.length < LIMITS.readsAtOnce &&
    [...run, step].every(mayJoin) &&
    !referencedSteps(step.args).some((name) => run.some(({ id }) => id === name));

  const runs: Planned[][] = [];
  for (const step of steps) {
    const run = runs.at(-1);
    if (run && joins(run, step)) run.push(step);
    else runs.push([step]);
  }
  let last = Math.max(0, ...steps.map(({ group = 0 }) => group));
  return runs.flatMap((run) => {
    if (run.length === 1) return run;
    const group = ++last;
    return run.map((step): Planned => ({ ...step, group, readGroup: true }));
  });
}

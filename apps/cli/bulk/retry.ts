// `retry --tool`: a new round for every step that one outage has left stuck.
import type { StuckFilter } from '../../../client/operator/index.js';
import { TakebackError } from '../../../contract/errors.js';
import { excerpt, plural } from '../../../contract/common/text.js';
import { decider, type DecisionOptions } from '../decide.js';
import { EXIT } from '../exit.js';
import { catchInterrupts } from '../interrupt.js';
import { operatorFor } from '../operator.js';
import { print, printJson, warn } from '../output.js';
import { plainCommand } from '../render/command.js';
import { withWorker } from '../session.js';
import { conclude, PRINT_AND_WAIT } from './outcomes.js';

export type RetryOptions = DecisionOptions & StuckFilter;

export function retryGroup(options: RetryOptions): Promise<number> {
  const { tool, cause, owner, agent, reason } = options;
  if (tool === undefined)
    throw new TakebackError('usage', "Give a saga's id, or --tool NAME.\nSee: takeback retry --help");
  const by = decider(options);
  return withWorker(options, async ({ takeback }) => {
    catchInterrupts();
    const ops = operatorFor(takeback, options);
    const groups = await ops.stuckGroups({ tool, cause, owner, agent });
    for (const group of groups.filter(({ retryable }) => !retryable)) {
      const left = `${plural(group.members.length, 'step')} stuck as ${group.cause}`;
      warn(
        `Left out ${left}, which is decided one by one: ${plainCommand('stuck', undefined, '--cause', group.cause)}`,
      );
    }
    const steps = groups.flatMap(({ retryable, members }) => (retryable ? members : []));
    if (steps.length === 0) {
      print(`No stuck step of ${excerpt(tool)} can be retried.`);
      printJson([]);
      return groups.length > 0 ? EXIT.waiting : EXIT.ok;
    }
    print(`Retrying ${plural(steps.length, 'step')}.`);
    return conclude(await ops.retryAll(steps, { by, reason, ...PRINT_AND_WAIT }), 'no longer stuck on that step');
  });
}

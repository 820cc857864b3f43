import { operator } from '../../../client/operator/index.js';
import type { Takeback } from '../../../client/takeback.js';
import { type Disabled, nameOfSwitch, type Switchable, switchId } from '../../../contract/protocol/switches.js';
import { oneLine } from '../../../contract/common/text.js';
import { decider, type DecisionOptions } from '../decide.js';
import { EXIT } from '../exit.js';
import { print, printJson, warn } from '../output.js';
import { moment, table } from '../render/style.js';
import { withClient } from '../session.js';

export type SwitchOptions = DecisionOptions & { agent?: string };

export default async function disable(options: SwitchOptions, tool?: string): Promise<number> {
  const { agent, reason } = options;
  if (tool === undefined && agent === undefined) {
    const all = await withClient(options, ({ takeback }) => operator(takeback).disabled());
    print(
      all.length > 0 ? table(all.map(row)) : 'Nothing is disabled. To disable something, name a tool or give --agent.',
    );
    printJson(all);
    return EXIT.ok;
  }
  const by = decider(options);
  return withClient(options, async ({ takeback }) => {
    const off = await operator(takeback).disable({ tool, agent } as Switchable, { by, reason });
    print(oneLine(`Disabled ${nameOfSwitch(off)}: no worker starts any of its calls. Undos go on.`));
    printJson(off);
    if (!(await isInUse(takeback, off)))
      warn(
        `No recent saga has that name in it. Check the spelling${agent ? '' : ', or give --agent if it is an agent'}.`,
      );
    return EXIT.ok;
  });
}

function row(off: Disabled): string[] {
  return [nameOfSwitch(off), `by ${off.by}`, moment(off.since), off.reason ?? ''].map(oneLine);
}

async function isInUse(takeback: Takeback, { tool, agent }: Switchable): Promise<boolean> {
  const recent = await takeback.list({ agent, limit: agent === undefined ? 200 : 1 });
  return recent.some(
    ({ tools }) => tool === undefined || tools.some((each) => switchId({ tool: each }) === switchId({ tool })),
  );
}

import { operator } from '../../../client/operator/index.js';
import { misspelt } from '../../../client/operator/names.js';
import { TakebackError } from '../../../contract/errors.js';
import { type Disabled, nameOfSwitch, type Switchable } from '../../../contract/protocol/switches.js';
import { oneLine } from '../../../contract/common/text.js';
import { decider, type DecisionOptions } from '../decide.js';
import { EXIT } from '../exit.js';
import { print, printJson, warn } from '../output.js';
import { command } from '../render/command.js';
import { moment, table } from '../render/style.js';
import { withClient } from '../session.js';

export type SwitchOptions = DecisionOptions & { agent?: string };

export default async function disable(options: SwitchOptions & { force?: boolean }, tool?: string): Promise<number> {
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
    const [ops, target] = [operator(takeback), { tool, agent } as Switchable];
    const { known, similar } = await ops.checkName(target);
    if (similar !== undefined && !options.force) {
      const advice = 'Nothing was disabled. To disable this name all the same, add --force.';
      throw new TakebackError('refused', `${misspelt(target, similar)}\n${advice}`);
    }
    const off = await ops.disable(target, { by, reason, force: true });
    const name = nameOfSwitch(off);
    printJson(off);
    if (known === false) {
      print(oneLine(`Nothing was stopped: no saga has used ${name}. It is disabled in case one does.`));
      warn(`Check the spelling with ${command('list')}${agent ? '' : ', or give --agent if it is an agent'}.`);
    } else {
      print(oneLine(`Disabled ${name}: no worker starts any of its calls. Undos go on.`));
      if (!known) warn("The name could not be checked against Temporal's list. Check its spelling.");
    }
    return EXIT.ok;
  });
}

function row(off: Disabled): string[] {
  return [nameOfSwitch(off), `by ${off.by}`, moment(off.since), off.reason ?? ''].map(oneLine);
}

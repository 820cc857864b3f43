import { operator } from '../../../client/operator/index.js';
import { nameOfSwitch, type Switchable } from '../../../contract/protocol/switches.js';
import { oneLine } from '../../../contract/common/text.js';
import { decider } from '../decide.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { withClient } from '../session.js';
import type { SwitchOptions } from './disable.js';

export default async function enable(options: SwitchOptions, tool?: string): Promise<number> {
  const target = { tool, agent: options.agent } as Switchable;
  const decision = { by: decider(options), reason: options.reason };
  const lifted = await withClient(options, ({ takeback }) => operator(takeback).enable(target, decision));
  const name = nameOfSwitch(target);
  print(
    oneLine(
      lifted ? `Enabled ${name}.` : `Nothing to do: ${name} is not disabled. \`takeback disable\` lists what is.`,
    ),
  );
  printJson({ ...target, lifted: lifted ?? null });
  return EXIT.ok;
}

import type { Command } from 'commander';
import { type Add, credential, repeated } from './flags.js';

const decided = (command: Command): Command =>
  command.option('--by <name>', 'who decides (default: your user name)').option('--reason <text>', 'why');

export function addContaining(add: Add): void {
  decided(add('pause <id>', 'start no more calls of a saga', () => import('../commands/pause.js'))).addOption(
    credential(),
  );
  decided(add('resume <id>', 'end a pause', () => import('../commands/resume.js'))).addOption(credential());
  decided(
    add(
      'disable [tool]',
      'stop a tool or an agent on all workers; alone, list what is disabled',
      () => import('../commands/disable.js'),
    ),
  ).option('--agent <name>', 'an agent, in place of a tool');
  decided(add('enable [tool]', 'lift a disable', () => import('../commands/enable.js'))).option(
    '--agent <name>',
    'an agent, in place of a tool',
  );
  add('approver <name>', "make an approver's credential", () => import('../commands/approver.js'))
    .option('--role <role>', 'a role to print in the config entry (repeatable)', repeated)
    .option('--out <file>', 'where to write it (default: your own config folder)');
}

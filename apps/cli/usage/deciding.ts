import { type Command, Option } from 'commander';
import { type Add, credential, GATE_ORDERS, limit } from './flags.js';

function gateFilters(command: Command, when = ''): Command {
  return command
    .option('--agent <name>', `${when}only the gates of this agent`)
    .option('--tool <name>', `${when}only those of this tool`)
    .addOption(new Option('--tier <tier>', `${when}only those of this tier`).choices(['0', '1', '2', '3']))
    .option('--owner <name>', `${when}only those with this owner`)
    .option('--role <role>', `${when}only those that name this role`);
}

function answering(command: Command, who: string): Command {
  command
    .option('--gate <code>', 'the gate that you have seen')
    .option('--by <name>', who)
    .option('--reason <text>', 'why')
    .addOption(credential())
    .addOption(new Option('--all', 'in place of an id: every open gate that the filters match').conflicts('gate'));
  return gateFilters(command, 'with --all: ').option('--yes', 'with --all: do not ask first');
}

export function addDeciding(add: Add): void {
  gateFilters(add('inbox', 'list the gates that wait for a decision', () => import('../commands/inbox.js')))
    .addOption(new Option('--sort <order>', 'what to list them by').choices(GATE_ORDERS).default('deadline'))
    .addOption(limit());
  answering(
    add('approve [id]', 'let a gated step go ahead, or many', () => import('../commands/approve.js')),
    'who approves',
  ).addOption(
    new Option(
      '--args <json>',
      'run the call with these in place of all its arguments; [redacted] keeps a secret',
    ).conflicts('all'),
  );
  answering(
    add('reject [id]', 'refuse a gated step, or many', () => import('../commands/reject.js')),
    'who rejects',
  );
  add(
    'complete [token]',
    "give a provider's answer to a deferred step; the token may be - for stdin, or in $TAKEBACK_COMPLETION_TOKEN",
    () => import('../commands/complete.js'),
  )
    .option('--result <json>', 'it went through: what the tool would have returned, or null')
    .addOption(new Option('--refused <text>', 'it did nothing, and never will: why').conflicts('result'));
  add('cancel <id>', 'stop a saga and unwind it', () => import('../commands/cancel.js'))
    .option('--by <name>', 'who cancels (default: your user name)')
    .addOption(credential())
    .option('--reason <text>', 'why');
}

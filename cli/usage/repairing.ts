import { Option } from 'commander';
import { RESOLUTIONS, STATUSES } from '../../contract/ledger.js';
import { type Add, limit } from './flags.js';

export function addRepairing(add: Add): void {
  add('list', 'list sagas', () => import('../commands/list.js'))
    .addOption(new Option('--status <status>', 'only those with this status').choices(STATUSES))
    .option('--agent <name>', 'only those of this agent')
    .option('--tool <name>', 'only those that use this tool')
    .addOption(limit());
  add('show <id>', "print a saga's ledger", () => import('../commands/show.js'))
    .option('--attempts', 'list the attempts of every step')
    .option('--whole', "print every step's arguments, snapshots and result in full");
  add('stuck', 'list the sagas that need repair', () => import('../commands/stuck.js'))
    .option('--agent <name>', 'only those of this agent')
    .addOption(limit());
  add('retry <id>', 'try a stuck step again', () => import('../commands/retry.js'))
    .option('--step <step>', 'the stuck step that you have seen')
    .option('--by <name>', 'who retries (default: your user name)')
    .option('--reason <text>', 'why');
  add('resolve <id>', 'say what is true of a stuck step', () => import('../commands/resolve.js'))
    .addOption(new Option('--as <fact>', 'what you found, or chose').choices(RESOLUTIONS).makeOptionMandatory())
    .option('--step <step>', 'the stuck step that you have seen')
    .option('--result <json>', 'with --as happened: what the call would have returned')
    .option('--by <name>', 'who says so')
    .option('--reason <text>', 'how you know');
  add('undo <id>', 'undo what a saga did, also after it has ended', () => import('../commands/undo.js'))
    .option('--dry-run', 'say what would be undone, and change nothing')
    .option('--to <step>', 'undo back to this step, including it')
    .option('--force', 'write over a conflict, or try past an undo window')
    .addOption(new Option('--step <step>', 'the stuck step that you have seen').conflicts('dryRun'))
    .option('--by <name>', 'who undoes (default: your user name)')
    .option('--reason <text>', 'why');
}

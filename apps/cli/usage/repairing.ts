import { Option } from 'commander';
import { RESOLUTIONS, STATUSES, STUCK_CAUSES } from '../../../contract/ledger/ledger.js';
import { type Add, credential, limit } from './flags.js';

export function addRepairing(add: Add): void {
  add('list', 'list sagas', () => import('../commands/list.js'))
    .addOption(new Option('--status <status>', 'only those with this status').choices(STATUSES))
    .option('--agent <name>', 'only those of this agent')
    .option('--tool <name>', 'only those that use this tool')
    .option(
      '--id <text>',
      "only those whose id starts with this; the exact one first. ID~~ lists a conversation's branches",
    )
    .option('--since <time>', 'not those that ended before: how long ago (2h), a day in UTC, or a time with its zone')
    .option('--until <time>', 'not those that started after')
    .option('--after <cursor>', 'the next page, as the page before printed it')
    .addOption(limit());
  add('show <id>', "print a saga's ledger", () => import('../commands/show.js'))
    .option('--attempts', 'list the attempts of every step')
    .option('--whole', "print every step's arguments, snapshots and result in full");
  add('stuck', 'list what needs repair, by tool and cause', () => import('../commands/stuck.js'))
    .option('--agent <name>', 'only those of this agent')
    .option('--tool <name>', 'only those of this tool')
    .addOption(new Option('--cause <cause>', 'only those with this cause').choices(STUCK_CAUSES))
    .option('--owner <name>', 'only those with this owner')
    .option('--groups', 'list the groups, and not their members')
    .addOption(limit());
  add('retry [id]', "try a stuck step again, or all of a tool's", () => import('../commands/retry.js'))
    .addOption(new Option('--step <step>', 'the stuck step that you have seen').conflicts('tool'))
    .option('--tool <name>', 'in place of an id: every stuck step of this tool')
    .addOption(new Option('--cause <cause>', 'with --tool: only those with this cause').choices(STUCK_CAUSES))
    .option('--agent <name>', 'with --tool: only those of this agent')
    .option('--owner <name>', 'with --tool: only those with this owner')
    .addOption(credential())
    .option('--by <name>', 'who retries (default: your user name)')
    .option('--reason <text>', 'why');
  add('resolve <id>', 'say what is true of a stuck step', () => import('../commands/resolve.js'))
    .addOption(new Option('--as <fact>', 'what you found, or chose').choices(RESOLUTIONS).makeOptionMandatory())
    .option('--step <step>', 'the stuck step that you have seen')
    .addOption(
      new Option('--corrects <fact>', 'with --step: correct an earlier resolve, which said this').choices(RESOLUTIONS),
    )
    .option('--result <json>', 'with --as happened: what the call would have returned; with --as partly: what was done')
    .addOption(credential())
    .option('--by <name>', 'who says so')
    .option('--reason <text>', 'how you know');
  add('undo [id]', 'undo what a saga did, or all that an agent did', () => import('../commands/undo.js'))
    .option('--dry-run', 'say what would be undone, and change nothing')
    .option('--to <step>', 'undo back to this step, including it')
    .addOption(
      new Option('--turn <turn>', 'in a conversation: undo only this turn, such as turn-3').conflicts(['to', 'step']),
    )
    .option('--force', 'write over a conflict, or try past an undo window')
    .option('--seen <state>', 'with --force and --step: overwrite only the state that `show` printed')
    .addOption(new Option('--step <step>', 'the stuck step that you have seen').conflicts('dryRun'))
    .addOption(
      new Option('--agent <name>', 'in place of an id: all that this agent did').conflicts([
        'to',
        'turn',
        'force',
        'seen',
        'step',
      ]),
    )
    .option('--since <when>', 'with --agent: how far back, such as 2h or 2026-03-01T14:00Z')
    .option('--until <when>', 'with --agent: leave alone what came later')
    .option('--yes', 'with --agent: do not ask first')
    .addOption(credential())
    .option('--by <name>', 'who undoes (default: your user name)')
    .option('--reason <text>', 'why');
  add('restore <id> [steps...]', 'bring back the files that an undo replaced', () => import('../commands/restore.js'))
    .option('--to <folder>', 'write under this folder, in place of the root')
    .option('--dry-run', 'list the saved files, and write nothing');
}

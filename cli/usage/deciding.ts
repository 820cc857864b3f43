import { type Add, limit } from './flags.js';

export function addDeciding(add: Add): void {
  add('inbox', 'list the gates that wait for a decision', () => import('../commands/inbox.js'))
    .option('--agent <name>', 'only those of this agent')
    .addOption(limit());
  add('approve <id>', 'let a gated step go ahead', () => import('../commands/approve.js'))
    .option('--gate <code>', 'the gate that you have seen')
    .option('--by <name>', 'who approves')
    .option('--reason <text>', 'why');
  add('reject <id>', 'refuse a gated step', () => import('../commands/reject.js'))
    .option('--gate <code>', 'the gate that you have seen')
    .option('--by <name>', 'who rejects')
    .option('--reason <text>', 'why');
  add('cancel <id>', 'stop a saga and unwind it', () => import('../commands/cancel.js'))
    .option('--by <name>', 'who cancels (default: your user name)')
    .option('--reason <text>', 'why');
}

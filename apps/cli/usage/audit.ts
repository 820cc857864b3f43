import { Option } from 'commander';
import { type Add, repeated } from './flags.js';

const EXPORTING = ['saga', 'agent', 'since', 'until', 'format', 'snapshots', 'output', 'incident'];

export function addAudit(add: Add): void {
  add('audit', 'export who did what, and what remains', () => import('../commands/audit.js'))
    .option('--saga <id>', 'only this saga; may be repeated', repeated)
    .option('--agent <name>', 'only the sagas of this agent')
    .option('--since <time>', 'how long ago (2h), a day in UTC, or a time with its zone')
    .option('--until <time>', 'the same')
    .addOption(
      new Option('--format <format>', 'the default is jsonl, or csv for such a file').choices(['jsonl', 'csv']),
    )
    .option('--snapshots', 'add the state before and after each call')
    .option('--output <file>', 'write a new file, in place of stdout')
    .addOption(new Option('--incident <file>', 'write a hash-chained copy').conflicts(['output', 'format']))
    .addOption(new Option('--verify <file>', "check an incident copy's chain").conflicts(EXPORTING))
    .option('--head <hash>', 'with --verify: the head hash that you kept');
}

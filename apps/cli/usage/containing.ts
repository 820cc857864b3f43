import { type Command, Option } from 'commander';
import { type Add, credential, repeated, wholeNumber } from './flags.js';

const EXPORTING = ['saga', 'agent', 'since', 'until', 'format', 'snapshots', 'output', 'incident'];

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
  )
    .option('--agent <name>', 'an agent, in place of a tool')
    .option('--force', 'disable a name that looks misspelt');
  decided(add('enable [tool]', 'lift a disable', () => import('../commands/enable.js'))).option(
    '--agent <name>',
    'an agent, in place of a tool',
  );
  add('approver <name>', "make an approver's credential", () => import('../commands/approver.js'))
    .option('--role <role>', 'a role to print in the config entry (repeatable)', repeated)
    .option('--out <file>', 'where to write it (default: your own config folder)');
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
  add('console', 'serve the web console until Ctrl-C', () => import('../commands/console.js'))
    .option('--port <port>', "the port (default: the project's own, 7255 for your first)", wholeNumber(65_535))
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .option('--allow-host <name>', 'another name that a browser may reach it by; may be repeated', repeated)
    .option('--temporal-ui <url>', "a configured server's Temporal UI, to serve on this port and sign its signals")
    .option('--codec-for <url>', 'decode payloads for a Temporal UI elsewhere, such as https://cloud.temporal.io')
    .addOption(credential());
}

import { type Add, credential, repeated, wholeNumber } from './flags.js';

const port = (text: string): number => (text === '0' ? 0 : wholeNumber(65_535)(text));

export function addRunning(add: Add): void {
  add('init [command...]', 'write a config and sample plans here', () => import('../commands/init-mcp.js'))
    .option('--mcp', 'draft a contract for the MCP server after --, or at --url')
    .option('--url <url>', "with --mcp: a remote server's address")
    .option('--header <header>', "'Name: value' for --url; may be repeated", repeated);
  add('demo', 'watch one plan complete and another be undone', () => import('../commands/demo.js'));
  add('run <plan>', 'run a plan from a file, or from stdin with -', () => import('../commands/run.js'))
    .option('--id <id>', "the saga's id, in place of the plan's")
    .option('--agent <name>', 'the agent that made the plan')
    .option('--user <name>', 'the end user that it acts for')
    .option('--context <json>', 'a JSON object that every hook is given')
    .option('--wait', 'at a gate or when stuck, wait for a decision made elsewhere');
  add('check <plan>', 'check a plan and run nothing', () => import('../commands/check.js'))
    .option('--agent <name>', 'the agent whose scope it must fit')
    .option('--user <name>', 'the end user that it acts for')
    .option('--context <json>', 'a JSON object that every hook is given');
  add('tools [name]', "each tool's contract, and what it cannot guarantee", () => import('../commands/tools.js'));
  add(
    'drill <plan>',
    "in staging: run a plan under faults, and test its tools' undos",
    () => import('../commands/drill.js'),
  )
    .option('--agent <name>', 'the agent that the hooks are told of')
    .option('--user <name>', 'the end user that it acts for')
    .option('--context <json>', 'a JSON object that every hook is given')
    .option(
      '--lag <duration>',
      'how long a request may take to land and show (default: 5s; 1m if deferred, or with no settleWithin)',
    );
  add('dev', 'run a server, a worker, the console and the Temporal UI until Ctrl-C', () => import('../commands/dev.js'))
    .option('--port <port>', "the embedded server's port", wholeNumber(65_535))
    .option('--ui-port <port>', "the port of Temporal's own UI, which the console serves in turn", wholeNumber(65_535))
    .option('--monitor-port <port>', 'serve /metrics and /health on this port', wholeNumber(65_535))
    .option(
      '--console-port <port>',
      "the console's port (default: the project's own, 7255 for your first)",
      wholeNumber(65_535),
    )
    .option('--temporal-ui <url>', "a configured server's Temporal UI, to serve on the console's port")
    .addOption(credential());
  add('worker', 'run a worker until Ctrl-C or SIGTERM', () => import('../commands/worker.js'))
    .option('--queue <name>', 'serve only this task queue; may be repeated', repeated)
    .option('--max-cached-sagas <count>', 'how many sagas stay in memory (default: 250)', wholeNumber(1_000_000))
    .option('--monitor-port <port>', 'serve /metrics and /health on this port; 0 is any free one', port)
    .option('--monitor-host <host>', 'the address for those, in place of 127.0.0.1');
  add('serve', 'run the HTTP API and a worker until Ctrl-C', () => import('../commands/serve.js'))
    .option('--port <port>', "the API's port (default: 7244)", wholeNumber(65_535))
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .option('--origin <origin>', 'let pages of this origin call it; may be repeated', repeated)
    .option('--queue <name>', 'also serve this queue of a tool; may be repeated', repeated)
    .option('--max-body <bytes>', 'the largest request body (default: 1 MiB)', wholeNumber(2 ** 27));
  add('token', 'mint a token for the HTTP API', () => import('../commands/token.js'))
    .requiredOption('--agent <name>', 'the agent that it names')
    .option('--user <name>', 'the end user that it acts for')
    .option('--context <json>', 'a JSON object that every hook is given')
    .option('--saga <id>', 'the only saga that it reaches')
    .option('--expires-in <duration>', 'such as 15m or 30d (default: never)')
    .option('--confirm', "a token that only gives the end user's answers; never give it to the agent");
  add(
    'mcp [command...]',
    "serve the config's tools over MCP, or wrap the server after --",
    () => import('../commands/mcp.js'),
  )
    .option('--url <url>', 'wrap this remote server, over streamable HTTP')
    .option('--header <header>', "'Name: value' for --url, with ${NAME} for a variable; may be repeated", repeated)
    .option('--contract <file>', 'the contract for the wrapped server')
    .option('--checkpoint <path>', 'the folder, or the one file, that the server changes')
    .option('--undoable <patterns>', "the tools that change only that, such as 'append_*,edit'")
    .option('--ignore <pattern>', 'a .gitignore line: leave it out of checkpoints; may be repeated', repeated)
    .option('--settle <duration>', 'how long the server may go on writing after it answers')
    .option('--id <id>', "the live saga's id (default: one that stays the same for this server)")
    .option('--agent <name>', 'the agent that the ledger names (default: mcp)')
    .option('--user <name>', 'the end user that it acts for')
    .option('--queue <name>', 'also serve this queue of a tool; may be repeated', repeated)
    .option('--http', 'serve streamable HTTP in place of stdio')
    .option('--host <address>', 'where to listen (default: 127.0.0.1)')
    .option('--port <port>', 'the port (default: 7280)', wholeNumber(65_535))
    .option('--allow-host <name>', 'another name that Host and Origin may have; may be repeated', repeated);
  add('doctor', 'check the set-up, and say what to fix', () => import('../commands/doctor.js'));
  add('blobs', 'say what the blob store holds', () => import('../commands/blobs.js')).option(
    '--collect',
    'delete the blobs that no saga needs',
  );
}

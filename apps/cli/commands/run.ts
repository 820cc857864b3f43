import { type Started, startOrAttach } from '../../../client/attach.js';
import { type Saga, sagaHandle } from '../../../client/saga.js';
import { startPlan } from '../../../client/start.js';
import { linkOf, type Takeback } from '../../../client/takeback.js';
import { callerFor } from '../../../contract/protocol/caller.js';
import { buildCatalog } from '../../../contract/catalog/catalog.js';
import { TakebackError, type Fault } from '../../../contract/errors.js';
import { isObject, type Json, type JsonObject } from '../../../contract/common/json.js';
import { FORMAT, type Identity, type Ledger } from '../../../contract/ledger/ledger.js';
import { readAndHashPlan, withId } from '../../../contract/plan/plan.js';
import { checkPlan, redactPlan } from '../../../contract/plan/check.js';
import { readPlan } from '../../../contract/plan/read/index.js';
import { normalize } from '../../../contract/plan/shapes.js';
import { redactLedger } from '../../../contract/secrets/redact.js';
import { configuredTarget } from '../../../platform/temporal/target.js';
import { oneLine, plural } from '../../../contract/common/text.js';
import { loadConfig } from '../../../workers/load-config.js';
import { EXIT, exitCodeOf } from '../exit.js';
import { Follower } from '../follow.js';
import { contextFlag, planFaults, readPlanBytes } from '../input.js';
import { catchInterrupts } from '../interrupt.js';
import { canAsk, print, printJson, warn } from '../output.js';
import { command } from '../render/command.js';
import { faultLines } from '../render/ledger.js';
import { bold, brief, dim, indent, red } from '../render/style.js';
import { renderTree } from '../render/tree.js';
import { configFile, withWorker, type Options } from '../session.js';

interface RunOptions extends Options {
  id?: string;
  agent?: string;
  user?: string;
  context?: string;
  wait?: boolean;
}

function readContext(options: RunOptions): JsonObject | undefined {
  const context = contextFlag(options);
  if (context === undefined || isObject(context)) return context;
  throw new TakebackError('usage', `--context takes a JSON object, such as '{"tenant": "acme"}'.`);
}

/** Reports a plan that never became a saga, in the form of one that ended `invalid`. */
function refuse(id: string | undefined, faults: Fault[]): number {
  const now = new Date().toISOString();
  const reason = `the plan has ${plural(faults.length, 'fault')}`;
  printJson({
    ...{ format: FORMAT, id: id ?? '', revision: 0, status: 'invalid', reason, startedAt: now, endedAt: now },
    ...{ steps: [], gates: [], remaining: [], faults, decisions: [], ignored: [] },
  } satisfies Ledger);
  print(`The plan is ${bold(red('invalid'))}. Nothing was run.`, indent(faultLines(faults)));
  return EXIT.usage;
}

/** A generated id becomes part of the plan, so that `--id` with it attaches to the same saga, also after its end. */
async function startWithoutId(takeback: Takeback, plan: Json, hash: string, identity: Identity): Promise<Saga> {
  const link = linkOf(takeback);
  const start = (id: string): Promise<Started> => startPlan(link, withId(plan, id), identity);
  const tools = normalize(plan).steps.map(({ tool }) => tool);
  const { id, runId } = await startOrAttach(link, { hash, identity, caller: callerFor(link.caller, tools), start });
  return sagaHandle(link, id, runId);
}

async function start(options: RunOptions, path: string, context: JsonObject | undefined): Promise<number> {
  const written = readPlan(await readPlanBytes(path));
  const { config } = configFile(options) || !configuredTarget() ? await loadConfig(options.config) : {};
  const { heading, ...findings } = normalize(written);
  const catalog = config && buildCatalog(config);
  const { faults, warnings, goal } = catalog
    ? redactPlan(await checkPlan(written, catalog, { agent: options.agent, user: options.user, context }), catalog)
    : { ...findings, goal: heading.goal };
  if (faults.length > 0) return refuse(options.id ?? heading.id, faults);
  const id = options.id ?? heading.id;
  const { plan, hash } = readAndHashPlan(id === undefined ? written : withId(written, id));
  warn(faultLines(warnings).map((warning) => `warning: ${warning}`));

  const { agent, user, wait } = options;
  return withWorker(
    options,
    async (session) => {
      catchInterrupts();
      const identity = { agent, user, context };
      const saga = await (id === undefined
        ? startWithoutId(session.takeback, plan, hash, identity)
        : session.takeback.start(plan as object, identity));
      print(`${bold(oneLine(saga.id))}  ${dim(brief(goal))}`.trimEnd());
      const known = saga.attached ? await saga.ledger() : undefined;
      const found = id === undefined ? 'an unfinished run of the same plan' : 'the saga that has this id';
      if (known)
        print(`Attached to ${found}. Nothing is repeated; a new --id starts another.`, renderTree(redactLedger(known)));
      const follower = new Follower(session, saga, known, { waitsOutProviders: true });
      const ledger = await follower.follow({ ask: canAsk(), wait });
      follower.conclude(
        ledger,
        path === '-' ? undefined : command('run', path, ...(saga.id === heading.id ? [] : ['--id', saga.id])),
      );
      return exitCodeOf(ledger.status);
    },
    { config },
  );
}

export default function run(options: RunOptions, path: string): Promise<number> {
  return start(options, path, readContext(options)).catch((error) => refuse(options.id, planFaults(error)));
}

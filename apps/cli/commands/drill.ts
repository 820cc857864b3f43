import { callsActivities } from '../../../contract/activity-hooks.js';
import { buildCatalog } from '../../../contract/catalog/catalog.js';
import type { JsonObject } from '../../../contract/common/json.js';
import { drill as runDrill, type DrillOptions } from '../../../testing/index.js';
import { DRILL_FAULTS } from '../../../testing/drill/report.js';
import { loadConfig } from '../../../workers/load-config.js';
import { createLogger } from '../../../workers/logger.js';
import { EXIT } from '../exit.js';
import { contextFlag, readPlanBytes } from '../input.js';
import { catchInterrupts } from '../interrupt.js';
import { flush, print, printJson, warn } from '../output.js';
import { renderDrill } from '../render/drill.js';
import { brief, dim } from '../render/style.js';
import { type Options, withWorker } from '../session.js';

interface Flags extends Options {
  agent?: string;
  user?: string;
  context?: string;
  lag?: string;
}

const EXITS = { passed: EXIT.ok, failed: EXIT.remaining, incomplete: EXIT.waiting, interrupted: EXIT.interrupted };

export default async function drill(flags: Flags, path: string): Promise<number> {
  const context = contextFlag(flags) as JsonObject | undefined;
  const plan = await readPlanBytes(path);
  const { config, exported } = await loadConfig(flags.config);
  const { observe, webhooks, batches, activities } = exported as DrillOptions;
  const options: DrillOptions = {
    observe,
    webhooks,
    batches,
    activities,
    identity: { agent: flags.agent, user: flags.user, context },
    lag: flags.lag,
    signal: stopOnInterrupt(),
    logger: createLogger({ level: 'silent' }),
    onScenario: ({ step, fault }) => {
      if (process.stderr.isTTY && fault === DRILL_FAULTS[0]) warn(dim(`Drilling ${brief(step)}`));
    },
  };
  // Only a Temporal server can reach the worker of an `activityTool`.
  const needsServer = !activities && callsActivities(buildCatalog(config).tools.values());
  const report = needsServer
    ? await withWorker(flags, ({ takeback }) => runDrill(config, plan, { ...options, temporal: takeback.temporal }), {
        config,
      })
    : await runDrill(config, plan, options);
  printJson(report);
  print(renderDrill(report, observe !== undefined));
  return EXITS[report.verdict];
}

/** A drill has no history for a worker to pick up, so a second signal means something else here than in `run`. */
function stopOnInterrupt(): AbortSignal {
  const controller = new AbortController();
  const onSignal = (): void => {
    if (!controller.signal.aborted) {
      controller.abort();
      return warn('', 'Finishing the current unwind. Press Ctrl-C again to leave it unfinished.');
    }
    const message = 'Stopped at once. The effects of the current scenario may remain, and nothing will undo them.';
    warn('', message);
    printJson({ error: { code: 'interrupted', message, faults: [] } });
    void flush().then(() => process.exit(EXIT.interrupted));
  };
  catchInterrupts(onSignal, controller.signal);
  return controller.signal;
}

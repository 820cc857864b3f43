// The worker's activities: the only code that calls a tool.
import { Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import type { BlobStore } from '../contract/blobs.js';
import type { Catalog } from '../contract/catalog.js';
import type { Page } from '../contract/journal.js';
import { isObject } from '../contract/json.js';
import type {
  Ahead,
  CheckedPlan,
  CheckRequest,
  Loaded,
  LoadRequest,
  Outcome,
  Verdict,
  VerifyRequest,
  Work,
} from '../contract/messages.js';
import { ACTIVITIES } from '../contract/names.js';
import { prepareAhead, withFirstBatch } from './ahead.js';
import { checkRequest } from './check.js';
import { clearance, unlessDisabled } from './clearance.js';
import { measureClock } from '../platform/temporal/clock.js';
import { beating } from './heartbeat.js';
import { LateAnswers } from './late-answers.js';
import { loadPage } from './load.js';
import { temporalLocks } from './locks.js';
import { openRequest } from './open.js';
import { performWork, unfit } from './perform.js';
import { declineCheck, sendElsewhere } from './routing.js';
import { verifyDecision } from './signatures.js';
import { watchSwitches } from './switches.js';

interface ActivityOptions {
  catalog: Catalog;
  logger: Logger;
  client: Client;
  searchAttributes: boolean;
  store: BlobStore;
  namespaceId: string;
}

export function createActivities({
  catalog,
  logger,
  client,
  searchAttributes,
  store,
  namespaceId,
}: ActivityOptions): Record<string, (input: never) => Promise<unknown>> {
  const switches = watchSwitches(client);
  const locks = temporalLocks(client, catalog.taskQueue);
  const lateAnswers = new LateAnswers(client, store, logger);
  const host = { catalog, logger, store, namespaceId, locks, lateAnswers, clear: clearance(catalog, client, switches) };
  return {
    [ACTIVITIES.check]: async (request: CheckRequest): Promise<CheckedPlan> => {
      if (request.limits) return openRequest(request, catalog, searchAttributes);
      const declined = declineCheck(request, catalog, searchAttributes);
      if (declined) return declined;
      const checked = await unlessDisabled(await checkRequest(request, catalog, searchAttributes, host), switches);
      return withFirstBatch(request.workflowId, checked, host);
    },
    [ACTIVITIES.ahead]: (batch: Work[]): Promise<Ahead> => prepareAhead(batch, host),
    [ACTIVITIES.verify]: (request: VerifyRequest): Promise<Verdict> =>
      Promise.resolve(verifyDecision(request, catalog)),
    [ACTIVITIES.record]: (page: Page): Promise<Page> => Promise.resolve(page),
    [ACTIVITIES.load]: (request: LoadRequest): Promise<Loaded> =>
      beating(() =>
        loadPage(client, Context.current().info.workflowExecution?.workflowId ?? '', request, { store, namespaceId }),
      ),
    // Every tool's activities end up here, under the tool's own name.
    default: (work: Work): Promise<Outcome> => {
      const { isLocal, workflowExecution, activityType } = Context.current().info;
      // On a user's own worker, so does any activity of theirs that is mistyped.
      if (!isObject(work) || typeof work.notAfter !== 'string')
        throw new Error(`This worker has no activity ${activityType}.`);
      if (work.runId !== workflowExecution?.runId) return Promise.resolve(unfit(work, 'the workflow was reset'));
      const elsewhere = sendElsewhere(work, catalog, Context.current().info.taskQueue);
      if (elsewhere) return Promise.resolve(elsewhere);
      if (isLocal) return performWork(work, host);
      return beating(async () => {
        await measureClock(client, Context.current().info).catch((err: unknown) =>
          logger.debug({ err }, "the server's time could not be read"),
        );
        return lateAnswers.around(work, () => performWork(work, host));
      });
    },
  };
}

// The activity of a notice's workflow. Each attempt reads the ledger again, so a notice is never out of date.
import { Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import type { Logger } from 'pino';
import { isAtWork, type Ledger } from '../../contract/ledger/ledger.js';
import type { Delivered, Delivery } from '../../contract/protocol/notice.js';
import type { Notify } from '../../contract/catalog/notify.js';
import { withoutCredentials } from '../../platform/environment/credentials.js';
import { redactLedger } from '../../contract/secrets/redact.js';
import { readLedger } from '../../platform/history/ledger.js';
import { locate, unlessNoSaga } from '../../platform/history/locate.js';
import { requestWithin } from '../timeouts.js';
import { eventsOfLedger, warningOf } from './events.js';
import { configuredConsole, linkTo } from './links.js';
import { Routes } from './routes.js';
import { send } from './send.js';
import { noticeOf } from './wording.js';

export interface NotifierHost {
  notify: Notify;
  taskQueue: string;
  client: Client;
  logger: Logger;
  uiUrl?: string;
  /** The address of the project's own console, which can change while the worker runs. */
  localConsole?: () => string | undefined;
}

const READ_TIME = 30_000;
const LONGEST_PAUSE = 3_600_000;

/** Benign, so that the SDK does not log it a second time. */
const tryAgain = (message: string, nextRetryDelay?: number): ApplicationFailure =>
  ApplicationFailure.create({ message, type: 'TakebackNotSent', category: 'BENIGN', nextRetryDelay });

function latestRun(client: Client, saga: string): Promise<{ current: Ledger; workflowId: string } | undefined> {
  return unlessNoSaga(
    locate(client, saga).then(async (head) => ({
      current: await readLedger(client, head),
      workflowId: head.workflowId,
    })),
  );
}

export async function deliver(host: NotifierHost, { id, type, saga, channel }: Delivery): Promise<Delivered> {
  const { notify, client, uiUrl } = host;
  const { cancellationSignal: stop, info } = Context.current();
  const log = host.logger.child({ notice: id, type, saga, channel, attempt: info.attempt });
  const latest = await requestWithin(client, READ_TIME, stop, () => latestRun(client, saga));
  if (!latest) return 'outdated';
  const { current, workflowId } = latest;
  // A notice starts only once, and this one applies again if the saga waits for a person again.
  if (type === 'undo.closing' && isAtWork(current.status) && hasOpenWindow(current))
    throw tryAgain('the saga is at work for now');

  const ledger = redactLedger(current);
  const event = eventsOfLedger(ledger, warningOf(notify)).find((each) => each.id === id);
  if (!event || event.endsAt <= Date.now()) return 'outdated';

  const target = new Routes(notify).channelsFor(event).get(channel);
  const consoleUrl = configuredConsole() ?? host.localConsole?.();
  const url = linkTo(event, { namespace: client.options.namespace, consoleUrl, uiUrl }, workflowId);
  const failure = target
    ? await send(target, withoutCredentials(noticeOf(event, ledger, url)), stop)
    : { reason: "this worker's config has no such channel for it" };
  if (!failure) {
    log.info('Notice sent');
    return 'sent';
  }
  const { reason, detail, retryAfter = 0 } = failure;
  log.warn({ reason, detail }, 'A notice was not delivered, and will be tried again');
  // A receiver may lengthen the back-off, but not shorten it.
  const pause =
    retryAfter > 1000 * 2 ** Math.min(info.attempt - 1, 10) ? Math.min(retryAfter, LONGEST_PAUSE) : undefined;
  throw tryAgain(`notify.${channel}: ${reason}`, pause);
}

function hasOpenWindow({ steps }: Ledger): boolean {
  return steps.some(({ terms, undoableUntil = '' }) => terms.undoWindow && Date.parse(undoableUntil) > Date.now());
}

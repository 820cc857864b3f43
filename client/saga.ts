import type { SagaEvent } from '../contract/ledger/events.js';
import type { Ledger } from '../contract/ledger/ledger.js';
import { BRANCH_MARK } from '../contract/ledger/tree.js';
import { linkRoot } from '../platform/project/console-address.js';
import { send } from './command.js';
import { type EventOptions, eventsOf } from './events/index.js';
import type { Link } from './link.js';
import { ledgerNow } from './read.js';
import { type WaitOptions, watch } from './watch.js';

export interface Saga {
  readonly id: string;
  /** Whether `start` found the saga already there. */
  readonly attached: boolean;
  /** Its page in the Temporal UI, where the UI's address is known. On the embedded server, it opens while a console runs. */
  readonly url: string | undefined;
  /** The ledger now. It is read from history, so it needs no worker. A long live saga's older steps come from the blob store. */
  ledger(): Promise<Ledger>;
  /** The ledger once the saga has ended or waits for a person. */
  wait(options?: WaitOptions): Promise<Ledger>;
  /** Like `wait`, and yields each ledger on the way. */
  watch(options?: WaitOptions): AsyncGenerator<Ledger>;
  /** What has happened and what happens next, until the saga ends: small events that are safe for an end user's browser. */
  events(options?: EventOptions): AsyncGenerator<SagaEvent>;
  /** Stops the saga and unwinds it. A call under way is settled first. */
  cancel(options?: { by?: string; reason?: string }): Promise<Ledger>;
  /** The end user's answer to a `confirm` gate. Never give these to a model. */
  confirm(code: string, options?: { by?: string }): Promise<Ledger>;
  decline(code: string, options?: { by?: string; reason?: string }): Promise<Ledger>;
}

/** For this long, a run that was just started is taken to be its saga's latest. */
const JUST_STARTED = 50;

export function sagaHandle(link: Link, id: string, startedRun?: string): Saga {
  let fresh = startedRun && { runId: startedRun, until: performance.now() + JUST_STARTED };
  // A branch has no page of its own.
  const [workflowId = id] = startedRun ? [id] : id.split(BRANCH_MARK);
  const [uiUrl, { namespace }] = [linkRoot(link.target), link.target];
  return {
    id,
    attached: startedRun === undefined,
    url: uiUrl && `${uiUrl}/namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(workflowId)}`,
    ledger: () => ledgerNow(link, id),
    watch: (options) => watch(link, id, options),
    events: (options) => eventsOf(link, id, options),
    async wait(options) {
      let last: Ledger | undefined;
      const started = fresh && performance.now() < fresh.until ? fresh.runId : undefined;
      fresh = undefined;
      for await (const ledger of watch(link, id, options, { lastOnly: true, startedRun: started })) last = ledger;
      return last as Ledger;
    },
    confirm: (gate, { by } = {}) => send(link, id, { action: 'confirm', gate, by }),
    decline: (gate, { by, reason } = {}) => send(link, id, { action: 'decline', gate, by, reason }),
    cancel: ({ by, reason } = {}) => send(link, id, { action: 'cancel', by, reason }),
  };
}

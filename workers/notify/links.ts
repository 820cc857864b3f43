// Where a notice leads. No link holds a token: many people read a notice, and other services store it.
import { TakebackError } from '../../contract/errors.js';
import { gatePlace, sagaPlace, stuckPlace } from '../../contract/protocol/console-links.js';
import type { Notice } from '../../contract/protocol/notice.js';
import type { SagaEvent } from './events.js';

export interface Addresses {
  namespace: string;
  consoleUrl?: string;
  uiUrl?: string;
}

/** Drops all but the origin and the path, since the link that the console prints has its token in the fragment. */
function rootOf(address = ''): string | undefined {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  return url && /^https?:$/.test(url.protocol) ? `${url.origin}${url.pathname.replace(/\/+$/, '')}` : undefined;
}

/** The console's address from the environment. The error does not quote it, since it may hold the token. */
export function configuredConsole(): string | undefined {
  const given = process.env.TAKEBACK_CONSOLE_URL;
  if (!given || rootOf(given)) return rootOf(given);
  const expected = 'an http or https URL, such as https://takeback.example.com';
  throw new TakebackError('usage', `TAKEBACK_CONSOLE_URL: expected ${expected}. The worker was not started.`);
}

function placeOf({ saga, subject }: SagaEvent): string {
  if ('gate' in subject) return gatePlace(saga, subject.gate.code);
  return 'stuck' in subject ? stuckPlace(saga, subject.stuck.step) : sagaPlace(saga);
}

/** `workflowId` is the saga's latest workflow: an undo of a finished saga runs under another id. */
export function linkTo(
  event: SagaEvent,
  { namespace, consoleUrl, uiUrl }: Addresses,
  workflowId = event.saga,
): Notice['url'] {
  const [console, ui] = [rootOf(consoleUrl), rootOf(uiUrl)];
  if (console) return `${console}/${placeOf(event)}`;
  return ui && [ui, ...['namespaces', namespace, 'workflows', workflowId].map(encodeURIComponent)].join('/');
}

import { startConsole } from '../console/index.js';
import { linkOf, type Takeback } from '../../client/takeback.js';
import { oneLine } from '../../contract/common/text.js';
import { rememberConsole } from '../../platform/project/console-address.js';
import { createLogger } from '../../workers/logger.js';
import { operatorFor } from './operator.js';
import { warn } from './output.js';
import { cyan } from './render/style.js';
import type { SideService } from './serve.js';

export interface ConsoleFlags {
  host?: string;
  port?: number;
  allowHost?: string[];
  credential?: string;
  temporalUi?: string;
  codecFor?: string;
}

/** The link goes to stdout, for the person who started it, and never to the log. */
export async function openConsole(takeback: Takeback, flags: ConsoleFlags): Promise<SideService> {
  const { host, port, allowHost: allowedHosts, codecFor } = flags;
  const link = linkOf(takeback);
  // A configured server's `uiUrl` is only for links: it can be Temporal Cloud, or this console.
  const temporalUi = flags.temporalUi ?? (link.target.home && link.target.uiUrl);
  const ops = operatorFor(takeback, flags);
  const logger = createLogger({ level: 'error' });
  const onError = (err: unknown): void => logger.error({ err }, 'a request to the console failed');
  const running = await startConsole(takeback, ops, { host, port, allowedHosts, temporalUi, codecFor, onError });
  const { url, temporalUiLink, codecUrl } = running;
  rememberConsole(link.target, url);
  if (temporalUiLink) link.target = { ...link.target, uiUrl: link.target.uiUrl ?? url };
  if (host && !/^(127\.|::1$|localhost$)/.test(host))
    warn('Other machines can reach this console, and its token travels in clear. Put a TLS proxy in front of it.');
  return {
    fields: {
      ...(temporalUiLink && { 'Temporal UI': cyan(temporalUiLink) }),
      console: cyan(running.link),
      codec: codecUrl && cyan(codecUrl),
      'signs as': ops.name && oneLine(ops.name),
    },
    json: { consoleUrl: running.link, codecUrl, ...(temporalUiLink && { uiUrl: url, temporalUiUrl: temporalUiLink }) },
    stop: () => running.close(),
  };
}

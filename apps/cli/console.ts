import { startConsole } from '../console/index.js';
import type { Takeback } from '../../client/takeback.js';
import { oneLine } from '../../contract/common/text.js';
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
}

/** The link goes to stdout, for the person who started it, and never to the log. */
export async function openConsole(takeback: Takeback, flags: ConsoleFlags): Promise<SideService> {
  const { host, port, allowHost: allowedHosts } = flags;
  const ops = operatorFor(takeback, flags);
  const logger = createLogger({ level: 'error' });
  const onError = (err: unknown): void => logger.error({ err }, 'a request to the console failed');
  const running = await startConsole(takeback, ops, { host, port, allowedHosts, onError });
  if (host && !/^(127\.|::1$|localhost$)/.test(host))
    warn('Other machines can reach this console, and its token travels in clear. Put a TLS proxy in front of it.');
  return {
    fields: { console: cyan(running.link), 'signs as': ops.name && oneLine(ops.name) },
    json: { consoleUrl: running.link },
    stop: () => running.close(),
  };
}

import { openConsole } from '../console.js';
import { serve } from '../serve.js';
import type { Options } from '../session.js';

interface DevOptions extends Options {
  port?: number;
  uiPort?: number;
  consolePort?: number;
  monitorPort?: number;
  credential?: string;
  temporalUi?: string;
}

export default function dev({
  config,
  port,
  uiPort,
  consolePort,
  monitorPort,
  credential,
  temporalUi,
}: DevOptions): Promise<number> {
  return serve('takeback is ready', {
    config,
    port,
    uiPort,
    monitorPort,
    also: (takeback) => openConsole(takeback, { port: consolePort, credential, temporalUi }),
  });
}

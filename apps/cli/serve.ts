import type { Takeback } from '../../client/takeback.js';
import { oneLine, plural } from '../../contract/common/text.js';
import { loadConfig } from '../../workers/load-config.js';
import { createLogger } from '../../workers/logger.js';
import { EXIT } from './exit.js';
import { catchInterrupts, interrupted, untilInterrupted } from './interrupt.js';
import { print, printJson } from './output.js';
import { serverJson, serverLine, uiLine } from './render/server.js';
import { bold, cyan, dim, fields, green } from './render/style.js';
import { withSession, type Options } from './session.js';

/** Something that runs beside the worker. It starts once the worker has, and stops before it. */
export interface SideService {
  /** Rows for the banner, by label. */
  fields: Record<string, string | undefined>;
  /** Members for the `--json` document. */
  json: Record<string, unknown>;
  stop(): Promise<void>;
}

interface ServeOptions extends Options {
  queues?: string[];
  port?: number;
  uiPort?: number;
  maxCachedSagas?: number;
  monitorPort?: number;
  monitorHost?: string;
  also?: (takeback: Takeback) => Promise<SideService>;
}

/** Runs a worker, on the configured server or the embedded one, until a signal asks it to stop. */
export async function serve(title: string, { config: path, also, ...settings }: ServeOptions): Promise<number> {
  const { config, file, directory } = await loadConfig(path);
  const logger = createLogger({ level: 'info' });
  return withSession({ ...settings, directory, config, worker: 'always', logger }, async (session) => {
    catchInterrupts();
    const { takeback, target, worker } = session;
    const { queues, monitorUrl, done } = worker!;
    const service = await also?.(takeback);
    try {
      printJson({ ...serverJson(target), queues, monitorUrl, config: file, ...service?.json });
      print(
        bold(green(title)),
        fields({
          config: `${oneLine(file)} (${plural(config.tools.length, 'tool')})`,
          server: serverLine(target),
          queues: oneLine(queues.join(', ')),
          'Temporal UI': uiLine(target),
          monitor: monitorUrl && `${cyan(`${monitorUrl}/metrics`)} and /health`,
          ...service?.fields,
        }),
        dim('Ctrl-C stops it.'),
      );
      await Promise.race([untilInterrupted(), done]);
      if (interrupted.aborted) print('', 'Stopping. Running calls finish first; Ctrl-C again stops at once.');
      return EXIT.ok;
    } finally {
      await service?.stop();
    }
  });
}

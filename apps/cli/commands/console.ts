import { buildCatalog } from '../../../contract/catalog/catalog.js';
import type { Config } from '../../../contract/config.js';
import { messageOf } from '../../../contract/errors.js';
import { oneLine } from '../../../contract/common/text.js';
import { loadConfig } from '../../../workers/load-config.js';
import { type ConsoleFlags, openConsole } from '../console.js';
import { EXIT } from '../exit.js';
import { catchInterrupts, untilInterrupted } from '../interrupt.js';
import { print, printJson, warn } from '../output.js';
import { serverJson, serverLine, uiLine } from '../render/server.js';
import { bold, dim, fields, green } from '../render/style.js';
import { configFile, type Options, withClient, type Session, withWorker } from '../session.js';

/** A broken config must not hide a stuck saga. */
async function usableConfig(options: Options): Promise<Config | undefined> {
  if (!configFile(options)) return undefined;
  try {
    const { config } = await loadConfig(options.config);
    buildCatalog(config);
    return config;
  } catch (error) {
    warn(`The console goes on without the config, and runs no worker: ${oneLine(messageOf(error))}`);
    return undefined;
  }
}

export default async function webConsole(options: Options & ConsoleFlags): Promise<number> {
  async function run({ takeback, target, worker }: Session): Promise<number> {
    catchInterrupts();
    const served = await openConsole(takeback, options);
    try {
      printJson({ ...serverJson(target), ...served.json });
      print(
        bold(green('The takeback console is ready')),
        fields({
          server: serverLine(target),
          'Temporal UI': uiLine(target),
          ...served.fields,
        }),
        dim('Whoever has a link can decide. Ctrl-C stops it.'),
      );
      await Promise.race([untilInterrupted(), ...(worker ? [worker.done] : [])]);
      return EXIT.ok;
    } finally {
      await served.stop();
    }
  }
  const config = await usableConfig(options);
  return config ? withWorker(options, run, { config }) : withClient(options, run);
}

import { oneLine, plural } from '../contract/text.js';
import { loadConfig } from '../workers/load-config.js';
import { createLogger } from '../workers/logger.js';
import { EXIT } from './exit.js';
import { catchInterrupts, interrupted, untilInterrupted } from './interrupt.js';
import { print, printJson } from './output.js';
import { bold, cyan, dim, fields, green } from './render/style.js';
import { withSession, type Options } from './session.js';

/** Runs a worker, on the configured server or the embedded one, until a signal asks it to stop. */
export async function serve(
  title: string,
  { config: path, ...settings }: Options & { queues?: string[]; port?: number; uiPort?: number },
): Promise<number> {
  const { config, file, directory } = await loadConfig(path);
  const logger = createLogger({ level: 'info' });
  return withSession({ ...settings, directory, config, worker: 'always', logger }, async ({ target, worker }) => {
    catchInterrupts();
    const { address, namespace, uiUrl, source } = target;
    const { queues, done } = worker!;
    printJson({ address, namespace, uiUrl, embedded: source === 'embedded', queues, config: file });
    print(
      bold(green(title)),
      fields({
        config: `${oneLine(file)} (${plural(config.tools.length, 'tool')})`,
        server: oneLine(`${address}, namespace ${namespace}${source === 'embedded' ? ' (embedded)' : ''}`),
        queues: oneLine(queues.join(', ')),
        'Temporal UI': uiUrl && cyan(oneLine(uiUrl)),
      }),
      dim('Ctrl-C stops it.'),
    );
    await Promise.race([untilInterrupted(), done]);
    if (interrupted.aborted) print('', 'Stopping. Running calls finish first; Ctrl-C again stops at once.');
    return EXIT.ok;
  });
}

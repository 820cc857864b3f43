import { createApi, readSettings } from '../../api/app.js';
import { listen } from '../../api/listen.js';
import { oneLine, plural } from '../../../contract/common/text.js';
import { loadConfig } from '../../../workers/load-config.js';
import { createLogger } from '../../../workers/logger.js';
import { EXIT } from '../exit.js';
import { catchInterrupts, interrupted, untilInterrupted } from '../interrupt.js';
import { print, printJson, warn } from '../output.js';
import { agentServerQueues } from '../queues.js';
import { serverJson, serverLine, uiLine } from '../render/server.js';
import { bold, cyan, dim, fields, green } from '../render/style.js';
import { type Options, withSession } from '../session.js';

interface ServeOptions extends Options {
  host?: string;
  port?: number;
  origin?: string[];
  maxBody?: number;
  queue?: string[];
}

export default async function serve(options: ServeOptions): Promise<number> {
  const { config, file, directory } = await loadConfig(options.config);
  const logger = createLogger({ level: 'info' });
  const onError = (err: unknown): void => logger.error({ err }, 'a request to the API failed');
  const settings = { directory, origins: options.origin, maxBodyBytes: options.maxBody, onError };
  // A bad flag or secret is refused before a server is started.
  readSettings(settings);

  const queues = agentServerQueues(config, options.queue);
  return withSession({ directory, config, queues, worker: 'always', logger }, async ({ takeback, target, worker }) => {
    const server = await listen(createApi(takeback, config, settings), options);
    try {
      catchInterrupts();
      const { url } = server;
      if (!/^http:\/\/(127\.|\[::1\])/.test(url))
        warn('Other machines can reach this API, and tokens travel in clear. Put a TLS proxy in front of it.');
      printJson({ url, ...serverJson(target), config: file });
      print(
        bold(green('The takeback API is ready')),
        fields({
          API: cyan(url),
          config: `${oneLine(file)} (${plural(config.tools.length, 'tool')})`,
          server: serverLine(target),
          'Temporal UI': uiLine(target),
        }),
        dim('`takeback token --agent NAME` mints a token. Ctrl-C stops it.'),
      );
      await Promise.race([untilInterrupted(), worker?.done]);
      if (interrupted.aborted) print('', 'Stopping. Running calls finish first; Ctrl-C again stops at once.');
      return EXIT.ok;
    } finally {
      await server.close();
    }
  });
}

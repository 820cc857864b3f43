import { pipeline, Writable } from 'node:stream';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { LIMITS } from '../../../contract/limits.js';
import { withoutLongLines } from './oversize.js';
import type { Service } from './server.js';

/** Serves until stdin closes. It writes past `process.stdout.write`, which the command has turned to stderr. */
export function overStdio(service: Service, onerror: (error: Error) => void): Promise<void> {
  const { stdin, stdout } = process;
  const { write } = Object.getPrototypeOf(stdout) as { write: (chunk: Buffer, done: () => void) => boolean };
  const output = new Writable({ write: (chunk: Buffer, _encoding, done) => write.call(stdout, chunk, () => done()) });
  const input = withoutLongLines(LIMITS.wholeValueBytes, (answer) => output.write(answer));
  // The transport hears of the end, or of an error, from `input`.
  pipeline(stdin, input, () => undefined);
  return new Promise((resolve) => {
    class Transport extends StdioServerTransport {
      override close(): Promise<void> {
        stdin.unpipe(input).pause();
        return super.close().finally(resolve);
      }
    }
    const transport = new Transport(input, output, { maxBufferSize: LIMITS.wholeValueBytes });
    serveStdio((context) => service.connection(context), { transport, onerror });
  });
}

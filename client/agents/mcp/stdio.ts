import { Writable } from 'node:stream';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { LIMITS } from '../../../contract/limits.js';
import type { Service } from './server.js';

/** Serves until stdin closes. It writes past `process.stdout.write`, which the command has turned to stderr. */
export function overStdio(service: Service, onerror: (error: Error) => void): Promise<void> {
  const { stdin, stdout } = process;
  const { write } = Object.getPrototypeOf(stdout) as { write: (chunk: Buffer, done: () => void) => boolean };
  const output = new Writable({ write: (chunk: Buffer, _encoding, done) => write.call(stdout, chunk, () => done()) });
  return new Promise((resolve) => {
    class Transport extends StdioServerTransport {
      override close(): Promise<void> {
        return super.close().finally(resolve);
      }
    }
    const transport = new Transport(stdin, output, { maxBufferSize: LIMITS.wholeValueBytes });
    serveStdio((context) => service.connection(context), { transport, onerror });
  });
}

import { acquireServer } from '../../platform/server/server.js';
import { configuredTarget, type HeldServer } from '../../platform/temporal/target.js';

export interface EarlyServer {
  /** Runs `open`, which takes its own hold on the server. The first call throws instead if the start has failed. */
  handOver<T>(open: () => Promise<T>): Promise<T>;
}

/** Starts the embedded server, if the project uses it, while the MCP servers start and the handshake runs. */
export function startServerEarly(directory: string): EarlyServer {
  const start = async (): Promise<HeldServer | undefined> =>
    configuredTarget() ? undefined : acquireServer({ directory });
  let starting: Promise<HeldServer | undefined> | undefined = start();
  // The handshake and plain reads need no server.
  starting.catch(() => undefined);
  return {
    async handOver(open) {
      const held = await starting?.finally(() => (starting = undefined));
      return open().finally(() => held?.release());
    },
  };
}

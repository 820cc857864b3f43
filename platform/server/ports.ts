import { randomInt } from 'node:crypto';
import getPort, { clearLockedPorts } from 'get-port';
import { LOOPBACK, type Ports } from './dev-server.js';

const USUAL: Ports = { port: 7233, uiPort: 8233 };

export async function isFree(port: number): Promise<boolean> {
  clearLockedPorts();

  return (await getPort({ host: LOOPBACK, port })) === port;
}

/** Each port as asked for, where 0 is any free one. Otherwise the last one used, the usual one, or any free one. */
export async function choosePorts(asked: Partial<Ports>, last: Partial<Ports>): Promise<Ports> {
  const choose = async (name: keyof Ports, taken: number | undefined): Promise<number> => {
    const exact = asked[name];
    if (exact) {
      if (await isFree(exact)) return exact;
      throw new Error(`port ${exact} is in use. Choose another, or leave the choice to takeback`);
    }
    for (const port of exact === 0 ? [] : [last[name], USUAL[name]]) {
      if (port && port !== taken && (await isFree(port))) return port;
    }
    // Below the range that the system gives to outgoing connections, any of which could take the port before we bind it.
    const candidates = Array.from({ length: 50 }, () => randomInt(20_000, 32_000));
    return getPort({ host: LOOPBACK, port: candidates, exclude: taken ? [taken] : [] });
  };
  const port = await choose('port', asked.uiPort);
  return { port, uiPort: await choose('uiPort', port) };
}

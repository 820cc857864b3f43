import { messageOf, Refused, Unavailable } from '../../contract/errors.js';
import { faultOfPeer, type Peer } from '../../platform/environment/peers.js';
import { type Deadline, isTooLate } from '../shared/deadline.js';
import type { Answer, Statement } from './database.js';

/** Opens on first use, and tries again after a failure. */
export function lazily<T>(open: () => Promise<T>): () => Promise<T> {
  let opening: Promise<T> | undefined;
  return () =>
    (opening ??= open().catch((error: unknown) => {
      opening = undefined;
      throw error;
    }));
}

/** `spec` is what to install if the driver is missing. */
export async function loadDriver<T>(name: Peer, load: () => Promise<{ default: T }>, spec: string = name): Promise<T> {
  const fault = faultOfPeer(name);
  if (fault) throw new Refused(fault);
  try {
    return (await load()).default;
  } catch (error) {
    const [why] = messageOf(error).split('\n');
    throw new Refused(`the database driver could not be loaded; run "npm install ${spec}" (${why})`);
  }
}

/** The answer to an optional statement that the database refused. Any other failure is thrown again. */
export function refusalOf({ optional }: Statement, error: unknown): Answer {
  if (optional && error instanceof Refused) return { rows: [], count: 0, refused: true };
  throw error;
}

export function checkTime(deadline: Deadline): void {
  if (isTooLate(deadline)) throw new Unavailable('its time ran out before it committed');
}

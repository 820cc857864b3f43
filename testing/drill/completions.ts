// Takes the completions that the user's webhook handler hands in. The drill's sagas are on no server, so no client can.
import { readAnswer } from '../../client/complete.js';
import type { Host } from '../../activities/host.js';
import type { BlobStore } from '../../contract/blobs.js';
import type { Completion, CompletionReceipt } from '../../contract/deferred.js';
import { messageOf, TakebackError } from '../../contract/errors.js';
import type { Work } from '../../contract/protocol/messages.js';
import { putCompletion } from '../../platform/blobs/completions.js';
import { ANSWERS } from '../../platform/blobs/layout.js';
import { readToken } from '../../platform/blobs/tokens.js';

export class Completions {
  /** The keys that got two answers that differ. */
  readonly contradicted = new Set<string>();
  /** Why the latest completion was turned away. */
  turnedAway: string | undefined;
  readonly #requests = new Map<string, Pick<CompletionReceipt, 'step' | 'on'>>();
  /** One at a time, so that of two answers that differ, the first counts. */
  #latest: Promise<unknown> = Promise.resolve();

  constructor(private readonly host: Host) {}

  expect({ key, step, kind }: Work): void {
    this.#requests.set(key, { step, on: kind === 'undo' ? 'undo' : 'call' });
  }

  complete(token: string, completion: Completion): Promise<CompletionReceipt> {
    const stored = this.#latest.then(() => this.#store(token, completion));
    this.#latest = stored.catch((error: unknown) => (this.turnedAway = messageOf(error)));
    return stored;
  }

  /** Runs `work` while no completion is being stored. */
  async between(work: () => Promise<void>): Promise<void> {
    const done = this.#latest.then(work);
    this.#latest = done.catch(() => undefined);
    await done;
  }

  async #store(token: string, completion: Completion): Promise<CompletionReceipt> {
    const { store, namespaceId } = this.host;
    const answer = readAnswer(completion);
    const address = typeof token === 'string' ? await readToken(store, token) : undefined;
    const request = address && this.#requests.get(address.key);
    if (!address || !request) throw new TakebackError('not-found', 'No call of this drill has this completion token.');
    const { saga, key } = address;
    const status = await putCompletion(store, { namespaceId, saga, step: request.step, key }, answer);
    if (status !== 'differs') return { saga, ...request, status };
    this.contradicted.add(key);
    throw new TakebackError('refused', 'This token already has another answer.');
  }
}

/** A host to which no completion has come. */
export function withoutCompletions(host: Host): Host {
  const { store } = host;
  const deaf: BlobStore = {
    location: store.location,
    write: (name, content) => store.write(name, content),
    read: (name) => store.read(name),
    sizes: (names) => store.sizes(names),
    async *list(folder) {
      if (!folder.startsWith(ANSWERS)) yield* store.list(folder);
    },
    move: (from, to) => store.move(from, to),
    remove: (name) => store.remove(name),
  };
  return { ...host, store: deaf };
}

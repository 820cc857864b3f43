import { CancellationScope, sleep } from '@temporalio/workflow';
import { shortLine } from '../contract/text.js';
import type { Move } from './machine/index.js';

type Wait = Extract<Move, { kind: 'wait' }>;

/** The saga's one timer. It is replaced only when it has to be, since each change costs two events of history. */
export class Alarm {
  readonly #ring: () => void;
  #set: { wait: Wait; scope: CancellationScope } | undefined;

  constructor(ring: () => void) {
    this.#ring = ring;
  }

  follow(move: Move): void {
    const old = this.#set?.wait;
    const wait = move.kind === 'wait' ? move : undefined;
    if (old && wait && old.why === wait.why && (old.until === wait.until || (wait.lazy && old.until < wait.until)))
      return;
    this.#set?.scope.cancel();
    this.#set = wait && { wait, scope: new CancellationScope() };
    const set = this.#set;
    set?.scope
      .run(() => sleep(Math.max(set.wait.until - Date.now(), 1), { summary: shortLine(set.wait.why) }))
      .then(
        () => {
          if (this.#set === set) this.#set = undefined;
          this.#ring();
        },
        () => undefined,
      );
  }
}

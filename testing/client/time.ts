// Decides when a test client's virtual time moves.
//
// While someone waits for a saga that is at work, time jumps from timer to timer, so retries and settling take no real
// time. It never jumps over the deadline of a gate or a deferred step, or the end of an undo window: only `advance` does.
import pLimit from 'p-limit';
import { TakebackError } from '../../contract/errors.js';
import type { Ledger } from '../../contract/ledger/ledger.js';
import { deferredSteps } from '../../contract/ledger/awaited.js';
import { sagaIdOf } from '../../platform/history/locate.js';
import { allStuck, isIdle } from '../../client/saga-state.js';
import type { MemoryRuntime } from '../memory/index.js';

/** How long, in real milliseconds, a wait may last with nothing left to run. The test may be about to decide. */
const GRACE = 2000;
/** Each workflow task takes a virtual millisecond, and those must not use up what is left before a deadline. */
const MARGIN = 1000;
/** Stops a wait for a saga whose timers come back for ever and change nothing. */
const MOST_JUMPS = 10_000;

interface Deadline {
  at: number;
  what: string;
}

interface Wait {
  saga: string;
  jumps: number;
  /** Absent for a wait that its caller can stop. */
  fail?: (error: TakebackError) => void;
}

function deadlinesOf(ledger: Ledger): Deadline[] {
  const { id, gates, steps } = ledger;
  return [
    ...deferredSteps(ledger).map(({ step, until }) => ({
      at: Date.parse(until),
      what: `the deadline for the answer to step ${step.id} of ${id}`,
    })),
    ...gates.map(({ code, deadline }) => ({ at: Date.parse(deadline), what: `the deadline of gate ${code} of ${id}` })),
    ...steps.flatMap(({ id: step, state, undoableUntil }) =>
      undoableUntil && (state === 'confirmed' || state === 'undoing')
        ? [{ at: Date.parse(undoableUntil), what: `the end of the undo window of step ${step} of ${id}` }]
        : [],
    ),
  ];
}

export class Time {
  readonly #waits = new Set<Wait>();
  /** The latest ledger of each saga. */
  readonly #ledgers = new Map<string, Ledger>();
  readonly #deadlines = new WeakMap<Ledger, Deadline[]>();
  /** Two calls of `advance` at once add up. */
  readonly #inOrder = pLimit(1);
  #isJumping = false;
  #grace: NodeJS.Timeout | undefined;

  constructor(private readonly runtime: MemoryRuntime) {
    runtime.onChange(({ workflowId, ledger }) => {
      if (ledger) this.#ledgers.set(sagaIdOf(workflowId), ledger);
      this.#wake();
    });
  }

  /** Keeps up with the real time, which tools compare `notAfter` with, unless that comes near a deadline. */
  catchUp(): void {
    const { clock } = this.runtime;
    const to = Math.max(clock.now() + 1, Date.now());
    if (to + MARGIN < (this.#nextDeadline()?.at ?? Infinity)) clock.nudge(to);
  }

  advance(millis: number): Promise<void> {
    const { clock } = this.runtime;
    return this.#inOrder(async () => {
      // What has been started is timed from before the jump.
      await clock.idle();
      await clock.advanceTo(clock.now() + millis);
      this.#wake();
    });
  }

  /** As `advance`, but if no timer falls due it does not wait for a tool's I/O, which the test may be holding. */
  async sleep(millis: number): Promise<void> {
    const { clock } = this.runtime;
    const end = clock.now() + millis;
    clock.nudge(end);
    if (clock.now() < end) await this.advance(end - clock.now());
  }

  /** Lets time move until `result` settles. Unless the wait is `cancellable`, it fails if it could never end. */
  async waitFor<T>(saga: string, result: Promise<T>, cancellable = false): Promise<T> {
    const wait: Wait = { saga, jumps: 0 };
    try {
      return await new Promise<T>((resolve, reject) => {
        if (!cancellable) wait.fail = reject;
        result.then(resolve, reject);
        this.#waits.add(wait);
        this.#wake();
      });
    } finally {
      this.#waits.delete(wait);
      this.#wake();
    }
  }

  #wake(): void {
    clearTimeout(this.#grace);
    if (this.#isJumping || this.#waits.size === 0) return;
    this.#isJumping = true;
    void this.#jump();
  }

  async #jump(): Promise<void> {
    const { clock } = this.runtime;
    for (await clock.idle(); ;) {
      const working = [...this.#waits].filter((wait) => this.#isWorking(wait));
      const next = clock.nextWork() ?? Infinity;
      if (working.length === 0 || next >= (this.#nextDeadline()?.at ?? Infinity)) break;
      for (const wait of working) wait.jumps++;
      await clock.advanceTo(next);
    }
    this.#isJumping = false;
    if ([...this.#waits].some(({ fail }) => fail)) this.#grace = setTimeout(() => this.#failAll(), GRACE);
  }

  #isWorking({ saga, jumps }: Wait): boolean {
    const head = this.runtime.head(saga);
    return head?.status === 'RUNNING' && jumps < MOST_JUMPS && !(head.ledger && head.caughtUp && isIdle(head.ledger));
  }

  #nextDeadline(): Deadline | undefined {
    const now = this.runtime.clock.now();
    let next: Deadline | undefined;
    for (const ledger of this.#ledgers.values()) {
      if (!this.#deadlines.has(ledger)) this.#deadlines.set(ledger, deadlinesOf(ledger));
      for (const each of this.#deadlines.get(ledger) ?? [])
        if (each.at > now && each.at < (next?.at ?? Infinity)) next = each;
    }
    return next;
  }

  #failAll(): void {
    for (const wait of this.#waits)
      wait.fail?.(
        new TakebackError('timeout', `The wait for saga ${wait.saga} cannot end: ${this.#whyBlocked(wait)}.`),
      );
  }

  #whyBlocked(wait: Wait): string {
    const ledger = this.#ledgers.get(wait.saga);
    const [gate, stuck, deadline] = [ledger?.gates[0], ledger && allStuck(ledger)[0], this.#nextDeadline()];
    if (this.#isWorking(wait) && deadline)
      return `its next timer comes after ${deadline.what}, which only \`advance\` passes. Call it while you wait`;
    if (gate) return `it waits at gate ${gate.code}. Decide the gate, or call \`advance\` to pass its deadline`;
    if (stuck) return `it is stuck (${stuck.cause}). Retry, resolve or undo it through operator(takeback)`;
    if (ledger?.paused) return 'it is paused. Resume it through operator(takeback)';
    return ledger?.live && isIdle(ledger)
      ? 'it is open, and has nothing to do. Close it first'
      : 'no timer makes it move. Call `advance`, or read its ledger to see what it waits for';
  }
}

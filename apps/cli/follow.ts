import type { Saga } from '../../client/saga.js';
import { allStuck, isIdle, isOpen, PROVIDER_MS, waitsForProvider } from '../../client/saga-state.js';
import { TakebackError } from '../../contract/errors.js';
import { hasEnded, type Ledger } from '../../contract/ledger/ledger.js';
import { redactLedger } from '../../contract/secrets/redact.js';
import { comparisonsOf } from './comparisons.js';
import { errorLines } from './exit.js';
import { interrupted } from './interrupt.js';
import { operatorFor } from './operator.js';
import { print, printJson, warn } from './output.js';
import { dropTypeAhead, Unanswered } from './prompt.js';
import { askAtGate, askToConfirm, askWhenStuck } from './questions.js';
import { command } from './render/command.js';
import { hasExpired } from './render/gate.js';
import { renderFindings, renderNextSteps, statusLine } from './render/ledger.js';
import { Progress } from './render/progress.js';
import type { Compared } from './render/stuck.js';
import { dim, paragraphs, yellow } from './render/style.js';
import type { Session } from './session.js';

/** How long a call may run before the reader is told that it is running. */
const QUIET_MS = 1000;

/** A key for what the saga waits on. A first approval of two does not change it. */
const waitsOn = (ledger: Ledger): string =>
  JSON.stringify([ledger.status, ledger.gates.map(({ code }) => code), allStuck(ledger).map(({ since }) => since)]);

/** Follows one saga for a person: prints each step as it happens, and may ask when it stops. */
export class Follower {
  private readonly progress: Progress;
  /** The `waitsOn` key whose findings have been printed. */
  private shown: string | undefined;
  /** What a worker read when the saga last stopped. */
  private compared: Compared = {};
  /** Aborted when the command has waited long enough for a provider. */
  private readonly gaveUp = new AbortController();

  /** `ledger` is the latest revision, which the reader has already seen. */
  constructor(
    private readonly session: Session,
    private readonly saga: Saga,
    private ledger: Ledger | undefined,
    private readonly options: { waitsOutProviders?: boolean } = {},
  ) {
    this.progress = new Progress(ledger);
  }

  /** Follows the saga until it ends, waits for a decision that is not made here or long for a provider, or the command is interrupted. */
  async follow({ ask = false, wait = false } = {}): Promise<Ledger> {
    for (;;) {
      const open = (): boolean => this.ledger !== undefined && isOpen(this.ledger);
      if (open()) await this.watch('end', (latest) => !isOpen(latest) || isIdle(latest));
      if (!open()) await this.watch('stop');
      // An interrupted watch may not have reached the present.
      const ledger = this.ledger && !interrupted.aborted ? this.ledger : await this.saga.ledger();
      if (interrupted.aborted || this.gaveUp.signal.aborted || hasEnded(ledger.status)) return ledger;
      if (this.shown !== waitsOn(ledger))
        this.compared = { comparisons: await comparisonsOf(this.session.takeback, ledger) };
      // An expired gate is about to count as a rejection, so the saga is about to move.
      if (!ledger.gates.some(hasExpired)) {
        if (ask && (await this.ask(ledger))) continue;
        if (!wait || interrupted.aborted) return ledger;
        print(
          '',
          paragraphs(this.newFindings(ledger), renderNextSteps(ledger, this.compared), [
            dim('Waiting for a decision…'),
          ]),
          '',
        );
      }
      await this.watch('end', (latest) => waitsOn(latest) !== waitsOn(ledger));
    }
  }

  /** Prints where the saga stands, and how to move it on. `again` is a command that would carry it on. */
  conclude(ledger: Ledger, again = command('dev')): void {
    printJson(ledger);
    if (!interrupted.aborted || isIdle(ledger)) {
      return print(
        '',
        paragraphs(
          [statusLine(redactLedger(ledger))],
          this.newFindings(ledger),
          renderNextSteps(ledger, this.compared),
        ),
      );
    }
    const embedded = this.session.target.source === 'embedded';
    warn(
      '',
      embedded
        ? 'Interrupted. Any running call finishes first; Ctrl-C again stops at once.\nThe saga is intact, and goes on when any command here next runs a worker.'
        : 'Interrupted. The saga carries on without this command.',
      embedded ? `  To carry on: ${again}` : `  To see it: ${command('show', ledger.id)}`,
      `  To cancel it: ${command('cancel', ledger.id)}`,
    );
  }

  /** The findings of a stop, unless they have been shown. */
  newFindings(ledger: Ledger): string[] {
    if (this.shown === waitsOn(ledger)) return [];
    this.shown = waitsOn(ledger);
    return renderFindings(redactLedger(ledger), this.compared);
  }

  private async watch(until: 'stop' | 'end', done?: (ledger: Ledger) => boolean): Promise<void> {
    let quiet: NodeJS.Timeout | undefined;
    let provider: NodeJS.Timeout | undefined;
    const signal = AbortSignal.any([interrupted, this.gaveUp.signal]);
    try {
      for await (const ledger of this.saga.watch({ until, signal })) {
        clearTimeout(quiet);
        this.ledger = ledger;
        print(this.progress.update(ledger));
        if (done?.(ledger)) return;
        quiet = setTimeout(() => void this.printInProgress(ledger), QUIET_MS);
        if (waitsForProvider(ledger) && !this.options.waitsOutProviders)
          provider ??= setTimeout(() => this.gaveUp.abort(), PROVIDER_MS);
        else provider = void clearTimeout(provider);
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      clearTimeout(quiet);
      clearTimeout(provider);
    }
  }

  private async printInProgress(ledger: Ledger): Promise<void> {
    const unserved: string[] = [];
    for (const { engine, terms } of ledger.steps) {
      if (!engine.busy || terms.queue === undefined) continue;
      // If the server cannot be asked, the watch says so.
      if (!(await this.session.takeback.hasWorker(terms.queue).catch(() => true))) unserved.push(terms.queue);
    }
    if (this.ledger === ledger) print(this.progress.inProgress(ledger, unserved));
  }

  /** True if there is more to follow: the person decided, or the saga moved while they were being asked. */
  private async ask(ledger: Ledger): Promise<boolean> {
    const { gates, stuck } = ledger;
    const [gate] = gates;
    if (!gate && stuck?.cause !== 'unknown-outcome') return false;
    const ops = operatorFor(this.session.takeback, {});
    if (ledger.setup?.signed && ops.name === undefined && gate?.kind !== 'confirm') return false;
    const findings = this.newFindings(ledger);
    if (findings.length > 0) {
      await dropTypeAhead();
      print('', findings, '');
    }
    const over = new AbortController();
    const moved = this.hasMoved(ledger, over.signal).finally(() => over.abort());
    moved.catch(() => undefined);
    const { takeback } = this.session;
    try {
      let decided: boolean;
      if (!gate) decided = await askWhenStuck(ops, ledger, stuck!, over.signal);
      else if (gate.kind === 'confirm') decided = await askToConfirm(takeback, ledger, gate, over.signal);
      else decided = await askAtGate(takeback, ops, ledger.id, gate, over.signal);
      if (decided) print('');
      return decided;
    } catch (error) {
      if (error instanceof TakebackError && ['refused', 'usage'].includes(error.code)) {
        print(errorLines(error).map(yellow));
        return true;
      }
      if (!(error instanceof Unanswered)) throw error;
      if (!over.signal.aborted || !(await moved)) return false;
      print(dim(gate && hasExpired(gate) ? 'The gate has expired.' : 'That was answered elsewhere.'), '');
      return true;
    } finally {
      over.abort();
    }
  }

  /** Resolves with true once the saga no longer waits as it did, or with false when `signal` is aborted. */
  private async hasMoved(from: Ledger, signal: AbortSignal): Promise<boolean> {
    try {
      for await (const ledger of this.saga.watch({ until: 'end', signal })) {
        if (waitsOn(ledger) !== waitsOn(from) || ledger.decisions.length > from.decisions.length) return true;
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
    return false;
  }
}

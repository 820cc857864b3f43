// Undos of an agent's work. They run in the server, so a page can be closed or reloaded, and every operator sees them.
import { randomUUID } from 'node:crypto';
import pTimeout from 'p-timeout';
import { resolveWindow } from '../../client/operator/bulk/agent/window.js';
import type { AgentScope, AgentUndoReport, Operator } from '../../client/operator/index.js';
import { excerpt } from '../../contract/common/text.js';
import { messageOf, TakebackError } from '../../contract/errors.js';
import { withoutCredentials } from '../../platform/environment/credentials.js';
import type { AgentPreview, AgentUndo } from './containment-views.js';

/** Well within the time that the page waits for an answer. */
const PREVIEW_WAIT = 15_000;

const isRunning = ({ report, failure }: AgentUndo): boolean => !report && failure === undefined;

export class AgentUndos {
  readonly #undos = new Map<string, { undo: AgentUndo; stop: AbortController }>();
  readonly #previews = new Map<string, Promise<AgentUndoReport>>();

  constructor(
    readonly ops: Operator,
    readonly closing: AbortSignal,
    readonly now: () => number,
  ) {}

  /** A long preview goes on between requests, and the next request joins it. */
  async preview(scope: AgentScope): Promise<AgentPreview> {
    const key = JSON.stringify(scope);
    const reading =
      this.#previews.get(key) ?? this.ops.previewUndoAgent(scope).finally(() => this.#previews.delete(key));
    this.#previews.set(key, reading);
    return { report: await pTimeout(reading, { milliseconds: PREVIEW_WAIT, message: false }) };
  }

  /** The newest first. Each stays until it is dismissed. */
  all(): AgentUndo[] {
    return [...this.#undos.values()].map(({ undo }) => undo).reverse();
  }

  start({ by = this.ops.name, reason, ...scope }: AgentScope & { by?: string; reason?: string }): void {
    const window = resolveWindow(scope, this.now());
    if (this.all().some((undo) => undo.agent === window.agent && isRunning(undo))) {
      const problem = `The work of ${excerpt(window.agent)} is already being taken back.`;
      throw new TakebackError('refused', `${problem} Wait for its report, or stop it first.`);
    }
    const undo: AgentUndo = { key: randomUUID(), ...window, by, startedAt: new Date(this.now()).toISOString() };
    const stop = new AbortController();
    this.#undos.set(undo.key, { undo, stop });
    const signal = AbortSignal.any([stop.signal, this.closing]);
    this.ops.undoAgent({ ...window, by, reason, signal, onProgress: (progress) => (undo.progress = progress) }).then(
      (report) => (undo.report = report),
      (error: unknown) => (undo.failure = withoutCredentials(messageOf(error))),
    );
  }

  /** Asks for nothing more. The undos already asked for go on. */
  stop(key: string): void {
    const found = this.#undos.get(key);
    if (!found || !isRunning(found.undo)) return;
    found.undo.stopping = true;
    found.stop.abort();
  }

  dismiss(key: string): void {
    const found = this.#undos.get(key);
    if (found && isRunning(found.undo)) throw new TakebackError('refused', 'It is still running. Stop it first.');
    this.#undos.delete(key);
  }
}

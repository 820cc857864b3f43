// The transport to a server that runs as a child process.
import type { ChildProcessByStdio } from 'node:child_process';
import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import spawn from 'cross-spawn';
import pTimeout from 'p-timeout';
import { agentEnvironment } from '../../platform/environment/agent-process.js';
import { LineTransport } from '../../platform/mcp/lines.js';
import type { Upstream } from './contract.js';

/** How long a server gets to exit after its stdin closes, and again after each signal. */
const EXIT_TIME = 2000;

export class ProcessTransport extends LineTransport {
  #child?: ChildProcessByStdio<Writable, Readable, null>;
  #exited: Promise<unknown> = Promise.resolve();
  /** Until the process has exited and its stdout has closed. Behind `npx`, the server is a child that shares that. */
  isRunning = false;

  constructor(private readonly launch: Pick<Upstream, 'command' | 'cwd' | 'env'>) {
    super();
  }

  async start(): Promise<void> {
    const [program = '', ...args] = this.launch.command;
    const child = (this.#child = spawn(program, args, {
      cwd: this.launch.cwd,
      env: { ...getDefaultEnvironment(), ...agentEnvironment(this.launch.env) },
      stdio: ['pipe', 'pipe', 'inherit'],
      windowsHide: true,
    }) as ChildProcessByStdio<Writable, Readable, null>);
    const onerror = (error: unknown): void => this.onerror?.(error as Error);
    child.on('error', onerror).stdin.on('error', onerror);
    this.isRunning = true;
    const closed = new Promise((resolve) => child.once('close', resolve));
    this.#exited = Promise.all([closed, this.#listen(child.stdout).catch(onerror)]).then(() => {
      this.isRunning = false;
      this.onclose?.();
    });
    await once(child, 'spawn');
  }

  async #listen(stdout: Readable): Promise<void> {
    for await (const message of this.messagesIn(stdout)) this.onmessage?.(message);
  }

  /** A write that fails shows as the end of the process. */
  protected write(line: string): Promise<void> {
    return new Promise((resolve) => this.#child?.stdin.write(line, () => resolve()));
  }

  async close(): Promise<void> {
    const child = this.#child;
    for (const stop of [() => child?.stdin.end(), () => child?.kill('SIGTERM'), () => child?.kill('SIGKILL')]) {
      if (!this.isRunning) return;
      stop();
      await pTimeout(this.#exited, { milliseconds: EXIT_TIME, message: false });
    }
  }
}

// The server, the provider and the workers of one run, and the faults that strike them.
import { EventEmitter } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { findTemporal } from '../../dist/platform/server/find-temporal.js';
import { PRODUCTION_LIMITS } from '../../test/support/production-limits.js';
import { end, freePort, launch, messageFrom } from '../processes.js';

/** The sagas that begin on the first worker continue as new every few activities. */
const WORKER_ENVS = [{ TAKEBACK_HISTORY_EVENTS: '40' }, {}, {}];
const LATE_ANSWER_TIME = 2000;

/** Emits `gate` when a worker asks for an approval. `failed` rejects if a process ends unasked. */
export class Cluster extends EventEmitter {
  /** Each process fault, with when it struck. */
  strikes = [];
  /** Called when a write arrives at which its saga is to be cancelled, terminated or reset. */
  intervene = async () => {};
  #workers = new Map();
  #recoveries = [];
  #launches = 0;
  #server;
  #provider;
  #url;
  #fail;
  failed = new Promise((_resolve, reject) => (this.#fail = reject));

  constructor(settings) {
    super();
    this.settings = settings;
    this.failed.catch(() => {});
  }

  async start() {
    const { seed, sagas, engine } = this.settings;
    this.#provider = await this.#launch('provider.js', 'provider', { seed, sagas });
    this.#provider.on('message', (message) => message.type === 'question' && this.#answer(message).catch(this.#fail));
    await this.startFor(
      this.#provider.ready.url,
      WORKER_ENVS.map((env) => ({ script: `${engine}/worker.js`, env })),
    );
  }

  /** Starts the server, and these workers, which use the provider at `url`. */
  async startFor(url, workers) {
    const { path: binary } = await findTemporal();
    const ports = { port: await freePort(), uiPort: await freePort() };
    this.serverSettings = { binary, ports, dynamicConfig: PRODUCTION_LIMITS };
    this.#url = url;
    await this.#startServer();
    await Promise.all(workers.map((worker) => this.#startWorker(worker)));
  }

  /** The names of the workers that run this script, or once did. */
  workersOf(script) {
    return [...this.#workers.values()].filter(({ role }) => role.script === script).map(({ name }) => name);
  }

  get target() {
    const { address, namespace } = this.#server.ready;
    return { address, namespace };
  }

  /** Resolves once every process that was struck is back, and has had time to pass on a late answer. */
  async recovered() {
    await Promise.all(this.#recoveries);
    await sleep(LATE_ANSWER_TIME);
  }

  /** Ends the workers, once every frozen one has woken. */
  async endWorkers() {
    await this.recovered();
    for (const worker of this.#workers.values()) worker.doomed = true;
    await end(this.#workers.values());
  }

  /** The provider's record, once every late request has landed. */
  async record() {
    await this.endWorkers();
    this.#provider.send({ type: 'finish' });
    const { commits, requests, strikes } = await messageFrom(this.#provider, 'record');
    return { commits, requests, strikes: [...strikes, ...this.strikes] };
  }

  async #launch(script, name, settings, env) {
    const child = launch(new URL(script, import.meta.url), settings, {
      name,
      env,
      directory: this.settings.directory,
      execArgv: ['--max-semi-space-size=64'],
    });
    child.on('message', ({ type, saga }) => type === 'gate' && this.emit('gate', saga));
    if (script.endsWith('worker.js')) this.#workers.set(name, Object.assign(child, { role: { script, env } }));
    child.ready = await messageFrom(child, 'ready');
    void child.ended.then(() => child.doomed || this.#lost(child, name));
    return child;
  }

  /** A freeze inside the SDK's sandbox can trip its watchdog, and Node then aborts when it wakes. */
  #lost(child, name) {
    if (!/async hook stack has become corrupted/.test(child.wasFrozen ? readFileSync(child.log, 'utf8') : ''))
      return this.#fail(new Error(`${name} ended by itself. See ${child.log}.`));
    console.error(`${name} did not survive its freeze, and is replaced.`);
    child.doomed = true;
    this.#recoveries.push(this.#startWorker(child.role).catch(this.#fail));
  }

  async #startServer() {
    // Trades memory for processor time, which is what bounds a run.
    this.#server = await this.#launch('../server.js', 'server', this.serverSettings, { GOGC: '400' });
  }

  async #startWorker({ script, env }) {
    // A worker cannot start while the server is down, so it gets more tries, as under any supervisor.
    for (let tries = 1; ; tries++) {
      const name = `worker-${++this.#launches}`;
      const settings = { name, target: this.target, url: this.#url };
      try {
        return await this.#launch(script, name, settings, env);
      } catch (error) {
        await end([this.#workers.get(name)]);
        if (tries === 5) throw error;
        await this.#server.back;
      }
    }
  }

  async #answer({ id, saga, worker, processFault }) {
    const struck = processFault ? this.strike(processFault, saga, worker) : await this.intervene(saga);
    this.#provider.send({ type: 'reply', id, struck });
  }

  /** False if the process is in no state to be struck. */
  strike({ fault, signal, duration }, saga, worker) {
    const child = signal || duration ? this.#workers.get(worker) : this.#server;
    if (!child.ready || child.doomed || child.frozen) return false;
    // A fault with a duration and no signal is made by the tool itself, which blocks its worker.
    if (duration) child.frozen = child.wasFrozen = true;
    else child.doomed = true;
    if (signal) child.kill(signal);
    else if (!duration) process.kill(child.ready.pid, 'SIGKILL');
    this.strikes.push({ fault, saga, signal, worker, at: Date.now() });

    const recover = async () => {
      if (child.frozen) {
        await sleep(duration);
        if (signal) child.kill('SIGCONT');
        child.frozen = false;
      } else {
        await child.ended;
        await (signal ? this.#startWorker(child.role) : this.#startServer());
      }
    };
    child.back = recover().catch(this.#fail);
    this.#recoveries.push(child.back);
    return true;
  }
}

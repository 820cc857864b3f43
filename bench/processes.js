// Starts the run's processes, and ends every one of them, by its id, however the run ends.
import { fork } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import getPort, { portNumbers } from 'get-port';

const MESSAGE_TIMEOUT = 120_000;
const running = new Set();

// SIGKILL also ends a process that is stopped.
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));

/** `child.ended` resolves once it has exited. Its output goes to `child.log`. */
export function launch(script, settings, { name, directory, env, execArgv = [] }) {
  const log = join(directory, `${name}.log`);
  const output = openSync(log, 'a');
  const child = fork(script, [JSON.stringify(settings)], {
    cwd: directory,
    execArgv,
    env: { ...process.env, ...env },
    stdio: ['ignore', output, output, 'ipc'],
  });
  closeSync(output);
  return Object.assign(adopt(child), { name, log });
}

export function adopt(child) {
  running.add(child);
  const ended = new Promise((resolve) => child.once('exit', resolve).on('error', resolve));
  void ended.then(() => running.delete(child));
  return Object.assign(child, { ended });
}

export function messageFrom(child, type) {
  return new Promise((resolve, reject) => {
    const fail = (what) => reject(new Error(`${child.name} ${what} before it sent "${type}". See ${child.log}.`));
    setTimeout(fail, MESSAGE_TIMEOUT, 'ran out of time').unref();
    void child.ended.then(() => fail('ended'));
    child.on('message', (message) => message.type === type && resolve(message));
  });
}

export async function end(children = running) {
  await Promise.all([...children].map((child) => (child.kill('SIGKILL'), child.ended)));
}

/** Below the ports that the system hands to clients, one of which could take it while the server is down. */
export function freePort() {
  const from = randomInt(20_000, 30_000);
  return getPort({ host: '127.0.0.1', port: portNumbers(from, from + 200) });
}

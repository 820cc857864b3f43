// Drives the built CLI as a child process, in a project folder of its own.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import { expect, vi } from 'vitest';

export const BIN = fileURLToPath(new URL('../../../dist/apps/cli/main.js', import.meta.url));
const FIXTURE = new URL('./fixture.config.js', import.meta.url);

const quote = (word) => `'${word.replaceAll("'", `'\\''`)}'`;

export const until = (condition) => vi.waitFor(condition, { timeout: 40_000, interval: 25 });

/** The environment of a user's shell: nothing from the npm that runs the tests, and no forced colour. */
export function userEnv() {
  const inherited = /^(npm_(command|lifecycle|package|config_(local_prefix|prefix))|FORCE_COLOR|NO_COLOR)/;
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !inherited.test(name)));
}

export class Project {
  children = new Set();

  /** With `address`, commands use that server, on a task queue of their own. Without it, the embedded one. */
  constructor({ address, config = true } = {}) {
    this.directory = mkdtempSync(join(tmpdir(), 'takeback-cli-'));
    this.queue = `cli-${randomUUID()}`;
    this.env = { ...userEnv(), ...(address && { TEMPORAL_ADDRESS: address, TAKEBACK_TASK_QUEUE: this.queue }) };
    if (!config) return;
    mkdirSync(this.path('world'));
    this.write('takeback.config.mjs', `export { default } from ${JSON.stringify(FIXTURE)};\n`);
  }

  path = (name) => join(this.directory, name);
  write = (name, text) => writeFileSync(this.path(name), text);
  read = (name) => (existsSync(this.path(name)) ? readFileSync(this.path(name), 'utf8') : null);

  /** Writes a plan in which step N is `sN` and acts on a file of its own. `world()` reads those files. */
  plan(tools, { text = 'x', ...rest } = {}) {
    const id = `saga-${randomUUID().slice(0, 8)}`;
    const names = tools.map((_, index) => `${id}-s${index + 1}`);
    const steps = tools.map((tool, index) => ({
      id: `s${index + 1}`,
      tool,
      ...(tool !== 'card.decline' && { args: { name: names[index], text } }),
    }));
    this.write(`${id}.json`, JSON.stringify({ id, steps, ...rest }));
    const paths = names.map((name) => `world/${name}`);
    return { id, file: `${id}.json`, paths, world: () => paths.map(this.read) };
  }

  spawn(program, args, { env, cwd = this.directory } = {}) {
    const child = spawn(program, args, { cwd, env: { ...this.env, ...env } });
    const run = { child, stdout: '', stderr: '' };
    child.stdout.setEncoding('utf8').on('data', (text) => (run.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (run.stderr += text));
    child.stdin.on('error', () => {});
    run.done = new Promise((resolve) => child.on('close', (code) => resolve(Object.assign(run, { code }))));
    this.children.add(run);
    return run;
  }

  start = (args, options) => this.spawn(process.execPath, [BIN, ...args], options);

  run(args, { input, ...options } = {}) {
    const run = this.start(args, options);
    run.child.stdin.end(input);
    return run.done;
  }

  /** Parsing the whole of stdout shows that it holds one document and nothing else. */
  async json(args, options) {
    const run = await this.run([...args, '--json'], options);
    return { ...run, document: JSON.parse(run.stdout) };
  }

  /** Runs a command that the CLI printed, through a shell, as it would be pasted and filled in. */
  paste(output, pattern, options) {
    const printed = output.split('\n').find((line) => pattern.test(line));
    expect(printed, output).toBeDefined();
    const command = printed.replace('--by NAME', '--by Ana').replace('--reason TEXT', '--reason seen');
    const define = `takeback() { ${quote(process.execPath)} ${quote(BIN)} "$@"; }`;
    return this.spawn('sh', ['-c', `${define}; ${command.slice(command.indexOf('takeback '))}`], options).done;
  }

  /** Starts a command on a real pseudo-terminal. `answer` waits for a prompt, then types. */
  terminal(args, options) {
    const words = [process.execPath, BIN, ...args];
    const scriptArgs =
      process.platform === 'darwin'
        ? ['-q', '/dev/null', ...words]
        : ['-qec', `exec ${words.map(quote).join(' ')}`, '/dev/null'];
    const run = this.spawn('script', scriptArgs, options);
    let seen = 0;
    run.screen = () => stripVTControlCharacters(run.stdout);
    run.answer = async (prompt, keys) => {
      await until(() => expect(run.screen().slice(seen)).toContain(prompt));
      seen = run.screen().length;
      run.child.stdin.write(keys);
    };
    return run;
  }

  async startWorker(options, ...flags) {
    const worker = this.start(['worker', ...flags], options);
    await until(() => expect(worker.stdout, worker.stderr).toContain('Ctrl-C'));
    return worker;
  }

  async remove() {
    for (const { child } of this.children) child.kill();
    await Promise.all([...this.children].map(({ done }) => done));
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 5 });
  }
}

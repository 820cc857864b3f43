// The directories that the filesystem server allows, and the file that it takes a path to mean.
import { readdir, realpath, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { Refused } from '../../../../contract/errors.js';
import type { HookContext } from '../../../../contract/tool.js';
import { displayPath } from '../../../shared/tree/entry.js';
import { isInside, isReserved } from '../../../shared/tree/reserved.js';
import { codeOf, RESERVED, Root } from '../../../shared/tree/root.js';
import type { Asking, Upstream } from '../../contract.js';
import { read, textOf } from '../server.js';

/** The paths of one call, as the tree code wants them. */
export interface Located {
  root: string;
  paths: string[];
}

export class Allowed {
  readonly #shared = new Set<string>();
  /** Each activity has a logger of its own, which serves as the key. */
  readonly #listed = new WeakMap<HookContext['log'], string[]>();

  constructor(private readonly upstream: Upstream) {}

  /** Asked anew, since a client's roots can replace the directories. */
  async list(signal?: AbortSignal): Promise<string[]> {
    const lines = textOf(await read(this.upstream, 'list_allowed_directories', {}, signal)).split('\n');
    // A name with a line break in it would read as two directories, which `isShared` then fails to find.
    return lines.slice(1).filter(Boolean);
  }

  /** The hooks of one activity run back to back, so they share one answer. */
  async #listFor({ signal, log }: Asking): Promise<string[]> {
    const directories = (log && this.#listed.get(log)) ?? (await this.list(signal));
    if (log) this.#listed.set(log, directories);
    return directories;
  }

  /** A server in a container or on another machine has its own directory under the same name, made at another time. */
  async isShared(directory: string, signal?: AbortSignal): Promise<boolean> {
    if (this.#shared.has(directory)) return true;
    const look = (): Promise<{ birthtime: Date; mtime: Date } | undefined> => stat(directory).catch(() => undefined);
    const first = isAbsolute(directory) ? await look() : undefined;
    const info = first && textOf(await this.upstream.call('get_file_info', { path: directory }, { signal }));
    const last = await look();
    if (!first || !info || !last) return false;
    const agrees = (label: string, field: 'birthtime' | 'mtime'): boolean => {
      const second = Date.parse(new RegExp(`^${label}: (.*)$`, 'm').exec(info)?.[1] ?? '');
      return second > first[field].getTime() - 1000 && second <= last[field].getTime();
    };
    if (agrees('created', 'birthtime') && agrees('modified', 'mtime')) this.#shared.add(directory);
    return this.#shared.has(directory);
  }

  /** The root is the allowed directory, or for a move between two of them, the nearest directory above both. */
  async locate(given: string[], { signal, log }: HookContext): Promise<Located> {
    const directories = await this.#listFor({ signal, log });
    const real = await Promise.all(given.map((path) => this.#resolve(path, directories)));
    const tops = await Promise.all(real.map((path) => this.#topOf(path, directories, signal)));
    let [root = ''] = tops;
    while (!tops.every((top) => isInside(top, root))) {
      if (resolve(root, '..') === root) throw new Refused('the two paths are on different drives');
      root = resolve(root, '..');
    }
    if (given.length > 1 && real[0] === tops[0]) throw new Refused('an allowed directory itself cannot be moved');
    const paths = real.map((path) => new Root(root).locate(path));
    if (given.length > 1) for (const path of paths) new Root(root).mustLeadToNoReserved(path);
    return { root, paths };
  }

  /** Why these paths may not be read, if so. The server answers for a path that leads nowhere. */
  async objectionToReading(given: string[], asking: Asking): Promise<string | undefined> {
    const directories = await this.#listFor(asking);
    for (const path of given) {
      const real = await this.#resolve(path, directories).catch(() => undefined);
      const tops = directories.filter((each) => real !== undefined && isInside(real, each));
      if (real && tops.some((top) => isReserved(top, real, 'read'))) return `${displayPath(path)} ${RESERVED}`;
    }
    return undefined;
  }

  /** The server may have been started with other directories since the call. */
  async mustCover({ root, paths }: Located, signal: AbortSignal): Promise<void> {
    const directories = await this.list(signal);
    for (const path of paths) await this.#topOf(join(root, path), directories, signal);
    if (new Root(root).path !== root) throw new Refused(`${displayPath(root)} now leads somewhere else`);
  }

  async #topOf(absolute: string, directories: string[], signal: AbortSignal): Promise<string> {
    const [top] = directories.filter((each) => isInside(absolute, each)).sort((a, b) => a.length - b.length);
    if (top === undefined) throw new Refused(`${displayPath(absolute)} is outside the allowed directories`);
    if (!(await this.isShared(top, signal)))
      throw new Refused(
        `the server's ${displayPath(top)} is not the one on this machine, so a write could not be undone`,
      );
    return new Root(top).path;
  }

  /** Every link is followed, the last too. A name that does not exist means one that differs only in Unicode form. */
  async #resolve(given: string, directories: string[]): Promise<string> {
    const refuse = (why: string): Refused => new Refused(`${displayPath(given)} ${why}`);
    const isAllowed = (path: string): boolean => directories.some((each) => isInside(path, each));
    const { HOME, USERPROFILE } = this.upstream.env;
    const home = (sep === '/' ? HOME : USERPROFILE) ?? homedir();
    const path = /^~(\/|$)/.test(given) ? join(home, given.slice(1)) : given;
    if (sep === '/' && /^[a-z]:([\\/]|$)/i.test(path)) throw refuse('is a Windows path');
    const absolute = directories.map((each) => resolve(each, path)).find(isAllowed);
    if (absolute === undefined) throw refuse('is outside the allowed directories');

    async function follow(link: string): Promise<string> {
      const real = await realpath(link);
      if (!isAllowed(real)) throw refuse('leads outside the allowed directories');
      return real;
    }
    async function walk(wanted: string): Promise<string> {
      const [start = ''] = directories.filter((each) => isInside(wanted, each)).sort((a, b) => b.length - a.length);
      const names = relative(start, wanted).split(sep);
      let reached = await follow(start);
      for (const [index, name] of names.entries()) {
        const alike = (await readdir(reached)).filter((each) => each.normalize() === name.normalize());
        const [match, another] = alike.includes(name) ? [name] : alike;
        if (another !== undefined) throw refuse('could mean either of two names');
        if (match === undefined) return join(reached, ...names.slice(index));
        reached = await follow(join(reached, match));
      }
      return reached;
    }
    return follow(absolute)
      .catch((error: Error) => (codeOf(error) === 'ENOENT' ? walk(absolute) : Promise.reject(error)))
      .catch((error: unknown) => {
        throw error instanceof Refused ? error : refuse(`cannot be reached (${codeOf(error)})`);
      });
  }
}

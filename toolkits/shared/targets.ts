// Each toolkit's `target`, which keeps an undo on the system that its call changed. It names only the place,
// so a new password or a new version does not change it.
import { resolve } from 'node:path';
import { TARGET_LENGTH } from '../../contract/protocol/caller.js';
import { withoutCredentials } from '../../platform/environment/credentials.js';
import { shortHash } from '../../contract/common/hash.js';
import { isObject } from '../../contract/common/json.js';
import type { Tool } from '../../contract/tool.js';

/** Gives the target to each tool that has none of its own. */
export function withTarget(target: string, tools: Tool[]): Tool[] {
  return tools.map((tool) => ({ ...tool, target: tool.target ?? fitted(target) }));
}

function fitted(target: string): string {
  return target.length <= TARGET_LENGTH ? target : `${target.slice(0, 200)}… ${shortHash(target)}`;
}

function parsed(url: unknown): URL | undefined {
  return typeof url === 'string' && URL.canParse(url) ? new URL(url) : undefined;
}

/** The first value that is set, as text. */
function firstOf(...values: unknown[]): string {
  return (
    values
      .map((value) => (typeof value === 'string' || typeof value === 'number' ? String(value) : ''))
      .find(Boolean) ?? ''
  );
}

/** From a connection URL or a `pg` pool, with the same fallbacks as the driver. */
export function postgresTarget(source: string | object): string {
  const { options } = source as { options?: unknown };
  const given = typeof source === 'string' ? { connectionString: source } : isObject(options) ? options : {};
  // A URL for a Unix socket can have a user and no host, which `URL` does not accept.
  const url = parsed(firstOf(given.connectionString).replace(/\/\/[^/]*@\//, '///'));
  const { PGHOST, PGPORT, PGDATABASE } = process.env;
  const host = firstOf(url?.searchParams.get('host'), url?.hostname, given.host, PGHOST, 'localhost');
  const port = firstOf(url?.searchParams.get('port'), url?.port, given.port, PGPORT, 5432);
  return `postgres://${host}:${port}/${firstOf(url?.pathname.slice(1), given.database, PGDATABASE)}`;
}

/** From a file's path or a `better-sqlite3` database. */
export function sqliteTarget(source: string | object): string {
  const file = typeof source === 'string' ? source : firstOf((source as { name?: unknown }).name);
  return `sqlite:${file === '' || file === ':memory:' ? ':memory:' : resolve(file)}`;
}

/** Leaves out a user, a password and a query. A long part of the path may be a token, so only its hash is shown. */
export function httpTarget(base: string): string {
  const { origin, pathname } = new URL(base);
  const path = withoutCredentials(pathname.replace(/\/$/, ''));
  return origin + path.replace(/[^/]{20,}/g, (part) => `#${shortHash(part).slice(0, 12)}`);
}

/** From an SMTP URL or nodemailer's options. */
export function smtpTarget(smtp: string | Record<string, unknown>): string {
  const given = typeof smtp === 'string' ? { url: smtp } : smtp;
  const url = parsed(given.url);
  const port = firstOf(url?.port, given.port);
  return `smtp://${firstOf(url?.hostname, given.host, given.service, 'localhost')}${port && `:${port}`}`;
}

const PATH = /^(\.{1,2}$|\.{0,2}[\\/]|~[\\/]|[a-z]:[\\/])|\.(db|sqlite3?|duckdb|jsonl?)$/i;
const PROGRAM = /\.([cm]?[jt]s|py|rb|sh|php|jar|dll|exe)$/i;
const SECRET_FLAG = /^-.*(key|token|secret|pass)/i;

/** Whether a word of a command line is written as the path of some data. What is on the disk can change, so it does not count. */
export const isDataPath = (word: string): boolean => PATH.test(word) && !PROGRAM.test(word) && !word.includes('://');

/**
 * A remote server's address. For a local one, its own name, and the paths and hosts on its command line: any other word
 * could be a secret or a version.
 */
export function mcpTarget(server: { info: { name: string }; command: string[]; cwd: string; url?: string }): string {
  const { info, command, cwd, url } = server;
  if (url !== undefined) {
    const query = withoutCredentials([...new URL(url).searchParams]).sort();
    return fitted(`mcp:${httpTarget(url)}${query.length > 0 ? `?#${shortHash(String(query)).slice(0, 12)}` : ''}`);
  }
  const words = command.slice(1).flatMap((word) => /^(-[\w-]+)=(.*)/.exec(word)?.slice(1) ?? word);
  const places = words.flatMap((word, index) => {
    if (SECRET_FLAG.test(words[index - 1] ?? '')) return [];
    return parsed(word)?.host || (isDataPath(word) ? resolve(cwd, word) : []);
  });
  return fitted([`mcp:${info.name}`, ...places].join(' '));
}

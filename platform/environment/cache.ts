import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** The per-user cache. Everything in it can be made again. */
export function cacheDirectory(): string {
  const { TAKEBACK_CACHE_DIR, XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  if (TAKEBACK_CACHE_DIR) return resolve(TAKEBACK_CACHE_DIR);
  if (process.platform === 'win32' && LOCALAPPDATA) return join(LOCALAPPDATA, 'takeback', 'Cache');
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Caches', 'takeback');
  return resolve(XDG_CACHE_HOME || join(homedir(), '.cache'), 'takeback');
}

// Where a project's console last listened. Links lead there, because only its Temporal UI can read and sign.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

interface Server {
  home?: string;
  uiUrl?: string;
}

const USUAL = 'http://127.0.0.1:7255';
const fileIn = (home: string): string => join(home, 'console-address');

/** Notes the console's origin, never its token. The note outlives the console, so a link works again with the next one. */
export function rememberConsole({ home }: Server, url: string): void {
  if (home) writeFileSync(fileIn(home), new URL(url).origin);
}

/** The root of the console, for a project's embedded server. */
export function consoleUrl({ home }: Server): string | undefined {
  return home && ((existsSync(fileIn(home)) && readFileSync(fileIn(home), 'utf8').trim()) || USUAL);
}

/** The root of every link to the Temporal UI. */
export function linkRoot(server: Server): string | undefined {
  return consoleUrl(server) ?? server.uiUrl;
}

// Where a project's console listens. Links lead there, because only its Temporal UI can read and sign.
// Each project of an account keeps a port of its own, so that a link never opens another project's console.
import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cacheDirectory } from '../environment/cache.js';

interface Server {
  home?: string;
  uiUrl?: string;
}

const USUAL_CONSOLE_PORT = 7255;
const PORTS = [USUAL_CONSOLE_PORT, ...Array.from({ length: 200 }, (_, n) => 7300 + n)];

const fileIn = (home: string): string => join(home, 'console-address');
const claims = (): string => join(cacheDirectory(), 'consoles');
const textOf = (file: string): string => (existsSync(file) ? readFileSync(file, 'utf8').trim() : '');
const nameOf = (home: string): string => (existsSync(home) ? realpathSync(home) : home);

/** A project that has been deleted or moved holds no port. */
function holderOf(port: number | string): string | undefined {
  const home = textOf(join(claims(), `${port}`));
  return home && existsSync(home) ? home : undefined;
}

function claim(port: number | string, home: string): void {
  try {
    mkdirSync(claims(), { recursive: true, mode: 0o700 });
    writeFileSync(join(claims(), `${port}`), nameOf(home));
  } catch {
    // The cache may be read-only. Links then lead to where the console last listened.
  }
}

/** The port that a console takes unless it is given one. */
export function consolePort({ home }: Server): number {
  if (!home) return USUAL_CONSOLE_PORT;
  const name = nameOf(home);
  const own = PORTS.find((port) => holderOf(port) === name);
  const port = own ?? PORTS.find((each) => !holderOf(each)) ?? USUAL_CONSOLE_PORT;
  if (!own) claim(port, home);
  return port;
}

/** Notes the console's origin, never its token. The note outlives the console, so a link works again with the next one. */
export function rememberConsole({ home }: Server, url: string): void {
  if (!home) return;
  const { origin, port } = new URL(url);
  writeFileSync(fileIn(home), origin);
  claim(port, home);
}

/** The root of the console, for a project's embedded server. */
export function consoleUrl({ home }: Server): string | undefined {
  if (!home) return undefined;
  const last = textOf(fileIn(home));
  const isStillOurs = URL.canParse(last) && [undefined, nameOf(home)].includes(holderOf(new URL(last).port || 80));
  return isStillOurs ? last : `http://127.0.0.1:${consolePort({ home })}`;
}

/** The root of every link to the Temporal UI. */
export function linkRoot(server: Server): string | undefined {
  return consoleUrl(server) ?? server.uiUrl;
}

// The optional packages that toolkits and adapters use. package.json accepts any version of them, so that takeback
// installs beside whatever an application has. Each is checked here when it is used.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import satisfies from 'semver/functions/satisfies.js';
import { TakebackError } from '../../contract/errors.js';

const OLDEST = {
  '@aws-sdk/client-s3': '3.600.0',
  '@aws-sdk/lib-storage': '3.600.0',
  '@langchain/core': '1.0.0',
  '@langchain/langgraph': '1.0.0',
  '@openai/agents': '0.20.0',
  ai: '6.0.0',
  'better-sqlite3': '12.0.0',
  nodemailer: '10.6.7',
  pg: '8.11.0',
};

export type Peer = keyof typeof OLDEST;

interface Manifest {
  version: string;
  engines?: { node?: string };
}

/** Read from the disk, because a package's `exports` may hide its package.json. */
function manifestOf(name: Peer): Manifest | undefined {
  const folders = createRequire(import.meta.url).resolve.paths(name) ?? [];
  const file = folders.map((folder) => join(folder, name, 'package.json')).find((path) => existsSync(path));
  return file === undefined ? undefined : (JSON.parse(readFileSync(file, 'utf8')) as Manifest);
}

/** Why the installed version cannot be used, if so. A package that is missing is left to its import to report. */
export function faultOfPeer(name: Peer): string | undefined {
  const { version, engines } = manifestOf(name) ?? {};
  if (version === undefined) return undefined;
  const install = `npm install ${name}@${OLDEST[name].replace(/\.0\.0$/, '')}`;
  if (!satisfies(version, `>=${OLDEST[name]}-0`, { includePrerelease: true }))
    return `takeback needs ${name} ${OLDEST[name]} or later, and ${version} is installed; run "${install}"`;
  // Its native code crashes the whole process on a Node that it does not support.
  if (name === 'better-sqlite3' && !satisfies(process.versions.node, engines?.node ?? '*'))
    return `${name} ${version} needs Node ${engines?.node}, and this is ${process.versions.node}; upgrade Node, or run "${install}"`;
  return undefined;
}

export function checkPeers(...names: Peer[]): void {
  const fault = names.map(faultOfPeer).find(Boolean);
  if (fault) throw new TakebackError('invalid-config', `${fault}.`);
}

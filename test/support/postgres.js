// A real PostgreSQL: a private cluster on loopback, or the server that TAKEBACK_TEST_POSTGRES_URL names.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import getPort from 'get-port';
import which from 'which';

const run = promisify(execFile);
const DEBIAN = '/usr/lib/postgresql';

const setting = process.env.TAKEBACK_TEST_POSTGRES_URL;
const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
const initdb =
  which.sync('initdb', { nothrow: true }) ??
  versions.map((version) => join(DEBIAN, version, 'bin/initdb')).find((path) => existsSync(path));

const HOW = 'install PostgreSQL, or set TAKEBACK_TEST_POSTGRES_URL to a superuser of a server for tests';

/** Whether to skip a suite that needs PostgreSQL. CI skips nothing. */
export function withoutPostgres(suite) {
  if (setting || initdb || process.env.CI) return false;
  console.warn(`Skipped ${suite}: ${HOW}.`);
  return true;
}

/** PostgreSQL refuses to run as root. */
async function owner() {
  if (process.getuid?.() !== 0) return undefined;
  const id = async (flag) => Number((await run('id', [flag, 'postgres'])).stdout);
  return { uid: await id('-u'), gid: await id('-g') };
}

/** Gives a superuser's `url`. The caller stops it. */
export async function startPostgres() {
  if (setting) return { url: setting, stop: async () => {} };
  if (!initdb) throw new Error(`No PostgreSQL: ${HOW}.`);
  const directory = mkdtempSync(join(tmpdir(), 'takeback-postgres-'));
  const [data, passwordFile, log] = ['data', 'password', 'log'].map((name) => join(directory, name));
  const password = randomUUID();
  writeFileSync(passwordFile, password);
  const user = await owner();
  if (user) for (const path of [directory, passwordFile]) chownSync(path, user.uid, user.gid);
  const program = (name, ...args) =>
    run(join(dirname(realpathSync(initdb)), name), ['-D', data, ...args], { cwd: directory, ...user });

  await program('initdb', '-U', 'postgres', '-A', 'md5', '--pwfile', passwordFile, '-E', 'UTF8', '--locale=C', '-N');
  const port = await getPort({ host: '127.0.0.1' });
  const settings = [`port = ${port}`, "listen_addresses = '127.0.0.1'", "unix_socket_directories = ''", 'fsync = off'];
  writeFileSync(join(data, 'postgresql.auto.conf'), `${settings.join('\n')}\n`);
  await program('pg_ctl', '-l', log, '-w', 'start');
  return {
    url: `postgres://postgres:${password}@127.0.0.1:${port}/postgres`,
    async stop() {
      await program('pg_ctl', '-m', 'immediate', '-w', 'stop');
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

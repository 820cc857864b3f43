import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { TLSConfig } from '@temporalio/client';
import { loadClientConfigProfile, toClientOptions, type ClientConfigProfile } from '@temporalio/envconfig';
import { messageOf, TakebackError } from '../../contract/errors.js';
import { isRunning, readOwner, takeLease } from '../server/lease.js';
import { registeredHome } from '../server/registry.js';
import { findHome } from '../project/home.js';
import { excerpt } from '../../contract/common/text.js';
import { reserve } from '../project/reserved.js';
import { readTextFile } from '../project/text-file.js';

/** A Temporal namespace, and how to reach it. */
export interface Target {
  address: string;
  namespace: string;
  tls?: TLSConfig | boolean;
  apiKey?: string;
  metadata?: Record<string, string>;
  encryptionKeys?: string;
  /** The root of the Temporal UI, with no slash at its end. */
  uiUrl?: string;
  /** The project's `.takeback/`, if this is that project's embedded server. */
  home?: string;
  source: 'options' | 'environment' | 'profile' | 'embedded';
}

export interface TargetOptions {
  /** `host:port`. With it, and no `profile`, the `TEMPORAL_*` settings are not read. */
  address?: string;
  namespace?: string;
  tls?: TLSConfig | boolean;
  apiKey?: string;
  /** A profile of Temporal's `temporal.toml`. */
  profile?: string;
  /** `ID:KEY`, with commas between keys, the newest first. The default is `TAKEBACK_ENCRYPTION_KEYS`. */
  encryptionKeys?: string;
  /** Where to look for the embedded server. The default is the working directory. */
  directory?: string;
}

/** A server that stays up until `release` is called or this process ends. */
export interface HeldServer {
  target: Target;
  release(): Promise<void>;
}

/** The server that the options, the `TEMPORAL_*` settings or a profile name, if any gives an address. */
export function configuredTarget(options: TargetOptions = {}): Target | undefined {
  // An empty setting counts as unset: `TEMPORAL_ADDRESS= takeback run` uses the embedded server.
  const env = Object.fromEntries(Object.entries(process.env).filter(([, value]) => value)) as Record<string, string>;
  // Credentials that were set up for one server are never sent to an address given in code.
  const profile = options.address && !options.profile ? {} : readProfile(options.profile, env);
  const address = (options.address || profile.address)?.trim();
  if (!address) {
    const name = options.profile ?? env.TEMPORAL_PROFILE;
    if (name) throw badSettings(`the profile ${excerpt(name)} has no address. Give it one, or set TEMPORAL_ADDRESS.`);
    return undefined;
  }
  if (!/^(\[[\da-f:.]+\]|[\w.-]+)(:\d{1,5})?$/i.test(address)) {
    throw badSettings(`the address ${excerpt(address)} must be host:port, such as localhost:7233.`);
  }
  const apiKey = options.apiKey ?? profile.apiKey?.trim();
  const namespace = options.namespace || profile.namespace || 'default';
  return {
    address,
    namespace,
    home: homeServedAt({ address, namespace }, options.directory ?? '.'),
    tls: options.tls ?? readTls({ ...profile, apiKey }),
    apiKey,
    metadata: profile.grpcMeta,
    encryptionKeys: options.encryptionKeys,
    uiUrl: env.TAKEBACK_UI_URL?.replace(/\/+$/, ''),
    source: options.address ? 'options' : env.TEMPORAL_ADDRESS ? 'environment' : 'profile',
  };
}

/** The `.takeback/` of the project whose embedded server runs at this address, if it is around `directory` or this account's. */
export function homeServedAt(
  { address, namespace }: Pick<Target, 'address' | 'namespace'>,
  directory: string,
): string | undefined {
  const local = /^(?:127\.0\.0\.1|localhost)(?::(\d+))?$/.exec(address);
  if (!local || namespace !== 'default') return undefined;
  const asked = Number(local[1] ?? 7233);
  return [findHome(directory), registeredHome(asked)].find((home) => {
    const { pid, serverPid, port } = (home && readOwner(home).owner) || {};
    return port === asked && pid && serverPid && isRunning(pid) && isRunning(serverPid);
  });
}

/** Holds open the embedded server of the project around `directory`, if it is running. Never starts one. */
export async function attachEmbedded(directory: string): Promise<HeldServer | undefined> {
  const home = findHome(directory);
  const owner = home === undefined ? undefined : readOwner(home).owner;
  const lease = owner && (await takeLease(owner));
  return lease && { target: { ...lease.server, home, source: 'embedded' }, release: lease.release };
}

/** The options of `Connection.connect` and `NativeConnection.connect`. */
export function connectionOptions(target: Target): Pick<Target, 'address' | 'tls' | 'apiKey' | 'metadata'> {
  const { address, tls, apiKey, metadata } = target;
  return { address, tls, apiKey, metadata };
}

/** Where Temporal's own tools keep their profiles. */
function usualProfileFile(env: Record<string, string>): string {
  const folders: Record<string, string | undefined> = {
    win32: env.APPDATA,
    darwin: join(homedir(), 'Library', 'Application Support'),
  };
  const folder = folders[process.platform] ?? env.XDG_CONFIG_HOME ?? join(homedir(), '.config');
  return join(folder, 'temporalio', 'temporal.toml');
}

function readProfile(profile: string | undefined, env: Record<string, string>): ClientConfigProfile {
  const file = env.TEMPORAL_CONFIG_FILE ?? usualProfileFile(env);
  const exists = existsSync(file);
  reserve('file', file);
  if (env.TEMPORAL_CONFIG_FILE && !exists)
    throw badSettings(`TEMPORAL_CONFIG_FILE names ${file}, which does not exist.`);
  try {
    const text = exists ? readTextFile(file) : '';
    // The library cannot read a file that holds no profile at all.
    const data = /^[^#\n]*\bprofile\b/m.test(text) ? text : `${text}\n[profile]`;
    return loadClientConfigProfile({ profile, configSource: { data }, overrideEnvVars: env });
  } catch (error) {
    if (/^Profile .* not found/.test(messageOf(error))) {
      const name = excerpt(profile ?? env.TEMPORAL_PROFILE);
      throw badSettings(`there is no profile ${name} in ${file}. \`temporal config list\` shows those that exist.`);
    }
    // The rest of a parser's message quotes the file, which can hold an API key.
    const { line } = error as { line?: number };
    throw badSettings(`${file}${line ? `, line ${line}` : ''}: ${messageOf(error).split('\n')[0]}`);
  }
}

function readTls(profile: ClientConfigProfile): Target['tls'] {
  const { clientKey, clientCert, serverCACert } = profile.tls ?? {};
  for (const source of [clientKey, clientCert, serverCACert])
    if (source && 'path' in source) reserve('file', source.path);
  if (!profile.tls?.disabled && !profile.tls?.clientCert !== !profile.tls?.clientKey) {
    throw badSettings('a client certificate and its key go together, and only one of them is set.');
  }
  try {
    const tls = toClientOptions(profile).connectionOptions.tls ?? undefined;
    if (typeof tls !== 'object') return tls;
    // The gRPC client accepts only Buffers.
    const { serverRootCACertificate: ca, clientCertPair: pair } = tls;
    return {
      ...tls,
      serverRootCACertificate: ca && Buffer.from(ca),
      clientCertPair: pair && { crt: Buffer.from(pair.crt), key: Buffer.from(pair.key) },
    };
  } catch (error) {
    throw badSettings(`a certificate or key cannot be read (${messageOf(error)}). Check its path.`);
  }
}

function badSettings(problem: string): TakebackError {
  return new TakebackError('invalid-config', `Temporal settings: ${problem}`);
}

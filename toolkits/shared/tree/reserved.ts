// Which paths an agent's file tools must leave alone.
import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { BlobRef } from '../../../contract/blobs.js';
import { cacheDirectory } from '../../../platform/environment/cache.js';
import { isFile } from '../../../platform/project/imports.js';
import { CONFIG_NAMES, HOME_NAME, upwardFrom } from '../../../platform/project/home.js';
import {
  folded,
  reserve,
  reserveConfigsIn,
  type ReservedKind,
  reservedPaths,
  reserveModule,
} from '../../../platform/project/reserved.js';

/** A setting that may name a file with a key or a credential. */
const KEY_SETTING = /(^|_)(KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL)S?(_?(FILE|PATH))?$|^TEMPORAL_\w+_(FILE|PATH)$/i;
const MAX_REMEMBERED = 200_000;

const hasCredentialSize = (bytes: number): boolean => bytes >= 100 && bytes <= 2048;

/** takeback's own data and drafts. */
export const isOwnName = (name: string): boolean => /^\.takeback(-[\da-f]{16}-\w+\.tmp)?$/.test(folded(name));

function callingFiles(): string[] {
  // eslint-disable-next-line @typescript-eslint/unbound-method -- it is only put back
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { stackTraceLimit: 50, prepareStackTrace: (_: Error, sites: NodeJS.CallSite[]) => sites });
  try {
    const names = (new Error().stack as unknown as NodeJS.CallSite[]).map((site) => site.getFileName() ?? '');
    return names.map((name) => (name.startsWith('file:') ? fileURLToPath(name) : name));
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

/**
 * Reserves what this process runs on. Each toolkit calls it as it is made, so the calling files include the config,
 * also one that is given straight to `embed()`.
 */
export function reserveProcess(): void {
  const { argv, env, execArgv } = process;
  for (const file of [argv[1] ?? '', ...callingFiles()]) if (isAbsolute(file)) reserveModule(file);
  for (const folder of upwardFrom('.')) reserveConfigsIn(folder);
  reserve('folder', cacheDirectory());
  reserve('folder', join(env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'takeback', 'approvers'));
  for (const [name, value = ''] of Object.entries(env))
    if (KEY_SETTING.test(name) && /[\\/.]/.test(value) && isFile(value)) reserve('file', value);
  for (const [, file = ''] of execArgv.join('\0').matchAll(/--env-file(?:-if-exists)?[=\0]([^\0]+)/g))
    reserve('file', file);
}

/** How this very path is reserved, if it is. */
export const reservedAs = (absolute: string): ReservedKind | undefined =>
  reservedPaths().paths.get(folded(absolute))?.kind;

/** Whether checkpoints and listings pass over the path, and all that it holds. */
export function isHidden(absolute: string): boolean {
  const kind = reservedAs(absolute);
  return kind === 'file' || kind === 'folder' || isOwnName(basename(absolute));
}

export const isInside = (path: string, top: string): boolean => {
  const way = relative(top, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
};

/** The path and the folders above it, except the root and its parents, which the config has allowed. */
const chainOf = (root: string, absolute: string): string[] =>
  upwardFrom(absolute).filter((each) => !isInside(root, each));

export const isInHidden = (root: string, absolute: string): boolean => chainOf(root, absolute).some(isHidden);

/** `takeback approver --out` can put one anywhere, so it is known by its content. */
function holdsCredential(bytes: Buffer): boolean {
  const text = bytes.toString('latin1').replaceAll('\0', '');
  return /"format"\s*:\s*"takeback-approver-/.test(text) && text.includes('"privateKey"');
}

function isCredential(absolute: string): boolean {
  try {
    const stats = lstatSync(absolute);
    return stats.isFile() && hasCredentialSize(stats.size) && holdsCredential(readFileSync(absolute));
  } catch {
    return false;
  }
}

/** The hashes of content that is no credential, so that each checkpoint need not read every small file again. */
const ordinary = new Set<string>();

/**
 * Whether the file, which has this content, is a credential. If so, its path is reserved from now on. `read` is that
 * content, if the caller has it.
 */
export function reserveIfCredential(absolute: string, { $blob, bytes }: BlobRef, read?: Buffer): boolean {
  if (!hasCredentialSize(bytes) || ordinary.has($blob)) return false;
  if (ordinary.size >= MAX_REMEMBERED) ordinary.clear();
  const found = read ? holdsCredential(read) : isCredential(absolute);
  if (found) reserve('file', absolute);
  else ordinary.add($blob);
  return found;
}

/** `absolute` has no link above its last name. */
export function isReserved(root: string, absolute: string, use: 'read' | 'change'): boolean {
  // In any folder, since a command that is run there would load it.
  const isConfig = CONFIG_NAMES.includes(folded(basename(absolute)));
  if (isConfig || isInHidden(root, absolute) || isCredential(absolute)) return true;
  return use === 'change' && chainOf(root, absolute).some((each) => reservedAs(each) === 'packages');
}

/** A reserved path that lies beneath this folder or link, or would. */
export const reservedBeneath = (absolute: string): string | undefined => reservedPaths().holders.get(folded(absolute));

/** Whether takeback keeps data of its own, such as the blob store, under the root. No checkpoint holds that. */
export function holdsOwnData(root: string): boolean {
  const reserved = [...reservedPaths().paths.values()];
  return (
    existsSync(join(root, HOME_NAME)) || reserved.some(({ path, kind }) => kind === 'folder' && isInside(path, root))
  );
}

/** The reserved files under the root, whether or not they exist, as paths from it. */
export function reservedFilesIn(root: string): string[] {
  return [...reservedPaths().paths.values()]
    .filter(({ path, kind }) => kind === 'file' && isInside(dirname(path), root))
    .map(({ path }) => relative(root, path).split(sep).join('/'));
}

import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { resolveId } from '../../../client/branches.js';
import { linkOf } from '../../../client/takeback.js';
import { BRANCH_MARK } from '../../../contract/ledger/tree.js';
import { bringBack } from '../../../platform/blobs/restore.js';
import { openBlob, readCopies } from '../../../platform/blobs/content.js';
import { notedStore, openStore } from '../../../platform/blobs/locate.js';
import { savedPins } from '../../../platform/blobs/saved.js';
import { sealedStore } from '../../../platform/blobs/sealed.js';
import type { BlobStore, Copy } from '../../../contract/blobs.js';
import { messageOf, TakebackError } from '../../../contract/errors.js';
import { readKeys } from '../../../platform/codec/keys.js';
import { excerpt, oneLine } from '../../../contract/common/text.js';
import { loadConfig } from '../../../workers/load-config.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { table } from '../render/style.js';
import { configFile, type Options, projectDirectory, withClient } from '../session.js';

interface Wanted {
  step: string;
  root: string;
  copy: Copy;
}

interface Row {
  step: string;
  /** Where the file was. */
  path: string;
  outcome: 'listed' | 'restored' | 'already-there' | 'failed';
  /** Where its copy is now. */
  file?: string;
  error?: string;
}

async function storeOf(options: Options): Promise<BlobStore> {
  const directory = projectDirectory(options);
  const config = configFile(options) === undefined ? undefined : (await loadConfig(options.config)).config;
  const store = config
    ? openStore(config.blobs, directory)
    : (notedStore(directory) ?? openStore(undefined, directory));
  return sealedStore(store, readKeys(config?.encryptionKeys));
}

async function copiesOf(store: BlobStore, id: string, steps: string[], to?: string): Promise<Wanted[]> {
  const wanted: Wanted[] = [];
  for (const only of steps.length > 0 ? steps : [undefined]) {
    const count = wanted.length;
    for (const { step = '', list } of await savedPins(store, id, only)) {
      const { root = '.', files } = await readCopies(store, list);
      for (const copy of files) wanted.push({ step, root: resolve(to ?? root), copy });
    }
    if (wanted.length === count) {
      const what = `${only === undefined ? '' : `step ${excerpt(only)} of `}saga ${excerpt(id)}`;
      throw new TakebackError(
        'usage',
        `${store.location} holds no saved files of ${what}. Check the ids with \`takeback show\`, and that \`blobs\` is the workers' store.`,
      );
    }
  }
  return wanted;
}

/** Files are saved under a conversation's root. Only a branch's id needs the server, to say which steps are its own. */
async function placeOf(options: Options, id: string, named: string[]): Promise<{ root: string; steps: string[] }> {
  if (!id.includes(BRANCH_MARK)) return { root: id, steps: named };
  return withClient(options, async ({ takeback }) => {
    const { root, branch } = await resolveId(linkOf(takeback), id);
    if (branch === undefined) return { root, steps: named };
    const own = (await takeback.get(id).ledger()).steps.flatMap((step) => (step.undo?.saved ? [step.id] : []));
    const other = named.find((step) => !own.includes(step));
    if (own.length > 0 && other === undefined) return { root, steps: named.length > 0 ? named : own };
    const what = other === undefined ? 'no step' : `no step ${excerpt(other)}`;
    throw new TakebackError('usage', `${id} has ${what} with saved files. For older steps, give the id ${root}.`);
  });
}

async function place(store: BlobStore, { root, copy }: Wanted): Promise<Omit<Row, 'step' | 'path'>> {
  try {
    const { file, wasThere } = await bringBack(copy, root, { open: (ref) => openBlob(store, ref) });
    return { outcome: wasThere ? 'already-there' : 'restored', file };
  } catch (error) {
    return { outcome: 'failed', error: messageOf(error) };
  }
}

function describe({ path, outcome, file, error }: Row): string {
  if (outcome === 'listed') return path;
  if (outcome === 'failed') return `${path} was not restored: ${error}`;
  if (outcome === 'already-there') return `${file} already holds the saved copy`;
  return file === path ? `restored ${path}` : `restored as ${file}, because ${path} is taken`;
}

export default async function restore(
  options: Options & { to?: string; dryRun?: boolean },
  id: string,
  operands: string[],
): Promise<number> {
  const { to, dryRun } = options;
  const store = await storeOf(options);
  const { root: saga, steps } = await placeOf(options, id, operands.slice(1));
  const wanted = await copiesOf(store, saga, steps, to).catch((cause: unknown) => {
    if (cause instanceof TakebackError) throw cause;
    const problem = `The blob store ${store.location} failed (${messageOf(cause)}).`;
    throw new TakebackError('no-store', `${problem} Check \`blobs\` in the config, and its permissions.`, { cause });
  });
  const missing = [...new Set(wanted.map(({ root }) => root))].find((root) => !existsSync(root));
  if (missing && to === undefined && !dryRun)
    throw new TakebackError('usage', `The files were in ${missing}, which is not here. Name a folder with --to.`);

  const rows: Row[] = [];
  for (const each of wanted) {
    const outcome = dryRun ? ({ outcome: 'listed' } as const) : await place(store, each);
    rows.push({ step: each.step, path: join(each.root, each.copy.path), ...outcome });
  }
  printJson({ id, files: rows });
  print(table(rows.map((row) => [oneLine(row.step), oneLine(describe(row))])));
  return rows.some(({ outcome }) => outcome === 'failed') ? EXIT.failed : EXIT.ok;
}

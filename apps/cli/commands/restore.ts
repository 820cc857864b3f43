import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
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
import { configFile, type Options, projectDirectory } from '../session.js';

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
  const wanted = await copiesOf(store, id, operands.slice(1), to).catch((cause: unknown) => {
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

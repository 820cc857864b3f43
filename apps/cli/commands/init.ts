import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, TakebackError } from '../../../contract/errors.js';
import { CONFIG_NAMES, upwardFrom } from '../../../platform/project/home.js';
import { oneLine } from '../../../contract/common/text.js';
import { readTextFile } from '../../../platform/project/text-file.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { command } from '../render/command.js';
import { section } from '../render/ledger.js';
import { dim, green, paragraphs, table } from '../render/style.js';
import type { Options } from '../session.js';
import { STARTER } from '../starter.js';

/** A config under another extension counts as the config: a new `.ts` beside it would take its place. */
function configPath(path = '.'): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    if (/\.m?ts$/.test(path) || existsSync(path)) return path;
    throw new TakebackError('usage', `init writes TypeScript: give --config a name that ends in .ts, not ${path}.`);
  }
  return CONFIG_NAMES.map((name) => join(path, name)).find(existsSync) ?? join(path, 'takeback.config.ts');
}

/** Whether the nearest package.json makes the file CommonJS. */
function isCommonJs(file: string): boolean {
  const manifest = upwardFrom(dirname(file))
    .map((folder) => join(folder, 'package.json'))
    .find(existsSync);
  if (!manifest || file.endsWith('.mts')) return false;
  try {
    return (JSON.parse(readTextFile(manifest)) as { type?: unknown }).type !== 'module';
  } catch {
    // takeback itself loads either form.
    return false;
  }
}

/** False if the file is already there. */
function create(file: string, text: string): boolean {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text, { flag: 'wx' });
    return true;
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === 'EEXIST' && existsSync(dirname(file))) return false;
    throw new TakebackError('usage', `Cannot write ${file} (${messageOf(cause)}). Run init in a writable folder.`);
  }
}

export default function init(options: Options): number {
  const config = configPath(options.config);
  const plan = join(dirname(config), 'plan.json');
  const gatedPlan = join(dirname(config), 'gated-plan.json');
  const files = { [config]: STARTER.config(isCommonJs(config)), [plan]: STARTER.plan, [gatedPlan]: STARTER.gatedPlan };
  const written = Object.entries(files).flatMap(([file, text]) => (create(file, text) ? [file] : []));
  const kept = Object.keys(files).filter((file) => !written.includes(file));

  // The sample plans call the sample config's tools.
  const sample = (file: string): boolean => written.includes(file) && written.includes(config);
  const next = [
    sample(plan) && [command('run', plan), 'write two notes'],
    sample(plan) && [command('undo', 'first-notes'), 'take them back'],
    sample(gatedPlan) && [command('run', gatedPlan), 'stop at a gate before something irreversible'],
    [command('tools'), 'see what each tool promises, then add your own'],
  ].filter((row) => row !== false);
  printJson({ written, kept });
  print(
    paragraphs(
      [
        ...written.map((file) => `${green('wrote')} ${oneLine(file)}`),
        ...kept.map((file) => `${dim('kept ')} ${oneLine(file)}, which was already there`),
      ],
      section('Next', table(next.map(([words, purpose]) => [words!, dim(`# ${purpose}`)]))),
    ),
  );
  return EXIT.ok;
}

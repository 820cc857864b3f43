import { z } from 'zod';
import { declared, type WithSchemas } from '../../contract/typed/toolkit.js';
import { checkOptions } from '../shared/options.js';
import { withTarget } from '../shared/targets.js';
import { Hashes } from '../shared/tree/hashes.js';
import { type RootOptions, rootOptions } from '../shared/tree/options.js';
import { reserveProcess } from '../shared/tree/reserved.js';
import { Root } from '../shared/tree/root.js';
import { copy, type copySchemas } from './copy.js';
import { list, type listSchemas } from './list.js';
import { move, type moveSchemas } from './move.js';
import { read, type readSchemas } from './read.js';
import { remove, type removeSchemas, rmdir, type rmdirSchemas } from './removals.js';
import { search, type searchSchemas } from './search.js';
import { edit, type editSchemas, mkdir, type mkdirSchemas, write, type writeSchemas } from './writes.js';

const TOOLS = { read, list, search, write, edit, copy, move, delete: remove, mkdir, rmdir };
type Verb = keyof typeof TOOLS;
const VERBS = Object.keys(TOOLS) as Verb[];

interface Schemas {
  read: typeof readSchemas;
  list: typeof listSchemas;
  search: typeof searchSchemas;
  write: typeof writeSchemas;
  edit: typeof editSchemas;
  copy: typeof copySchemas;
  move: typeof moveSchemas;
  delete: typeof removeSchemas;
  mkdir: typeof mkdirSchemas;
  rmdir: typeof rmdirSchemas;
}

type FileTool<Name extends string, Only extends Verb> = { [V in Only]: WithSchemas<`${Name}.${V}`, Schemas[V]> }[Only];

export interface FilesOptions extends RootOptions {
  /** The tools to offer. The default is all of them. */
  only?: Verb[];
  /** The tools that the end user must say yes to first. */
  confirm?: Verb[];
}

/** Tools that read and change the files under `root`, each change with an exact undo. */
export function files<Name extends string = 'files', Only extends Verb = Verb>(
  options: FilesOptions & { name?: Name; only?: Only[] },
): FileTool<NoInfer<Name>, NoInfer<Only>>[] {
  const verbs = z.array(z.enum(VERBS)).optional();
  checkOptions('files()', z.strictObject({ ...rootOptions, only: verbs, confirm: verbs }), options);
  reserveProcess();
  const { root, name = 'files', only = VERBS, confirm = [], ...shared }: FilesOptions = options;
  const place = { ...shared, name, root: new Root(root), hashes: new Hashes() };
  const tools = VERBS.filter((verb) => only.includes(verb)).map((verb) => ({
    ...TOOLS[verb](place),
    ...(confirm.includes(verb) && { confirm: true }),
  }));
  return declared(withTarget(place.root.path, tools));
}

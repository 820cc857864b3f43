import { z } from 'zod';
import type { Tool } from '../../contract/tool.js';
import { checkOptions } from '../shared/options.js';
import { withTarget } from '../shared/targets.js';
import { Hashes } from '../shared/tree/hashes.js';
import { type RootOptions, rootOptions } from '../shared/tree/options.js';
import { reserveProcess } from '../shared/tree/reserved.js';
import { Root } from '../shared/tree/root.js';
import { copy } from './copy.js';
import { list } from './list.js';
import { move } from './move.js';
import { read } from './read.js';
import { remove, rmdir } from './removals.js';
import { search } from './search.js';
import { edit, mkdir, write } from './writes.js';

const TOOLS = { read, list, search, write, edit, copy, move, delete: remove, mkdir, rmdir };
type Verb = keyof typeof TOOLS;
const VERBS = Object.keys(TOOLS) as Verb[];

export interface FilesOptions extends RootOptions {
  /** The tools to offer. The default is all of them. */
  only?: Verb[];
  /** The tools that the end user must say yes to first. */
  confirm?: Verb[];
}

/** Tools that read and change the files under `root`, each change with an exact undo. */
export function files(options: FilesOptions): Tool[] {
  const verbs = z.array(z.enum(VERBS)).optional();
  checkOptions('files()', z.strictObject({ ...rootOptions, only: verbs, confirm: verbs }), options);
  reserveProcess();
  const { root, name = 'files', only = VERBS, confirm = [], ...shared } = options;
  const place = { ...shared, name, root: new Root(root), hashes: new Hashes() };
  const tools = VERBS.filter((verb) => only.includes(verb)).map((verb) => ({
    ...TOOLS[verb](place),
    ...(confirm.includes(verb) && { confirm: true }),
  }));
  return withTarget(place.root.path, tools);
}

// A contract for any local server whose effects lie in one folder.
import { z } from 'zod';
import { parseDuration } from '../../../contract/common/duration.js';
import { TakebackError } from '../../../contract/errors.js';
import { matches } from '../../../contract/catalog/patterns.js';
import { suggest } from '../../../contract/common/suggest.js';
import { excerpt } from '../../../contract/common/text.js';
import { checkOptions } from '../../shared/options.js';
import { aPath } from '../../shared/tree/options.js';
import { Root, statsAt } from '../../shared/tree/root.js';
import { SUPPLIED } from '../../workspace/wrap.js';
import type { Contract, Overlay } from '../contract.js';
import { knownContract } from '../contracts/index.js';
import { type FolderOptions, folderTools } from './tools.js';

export interface CheckpointOptions extends FolderOptions {
  /** The tools that change nothing but `path`, such as `'append_*,edit'`. A pattern that starts with `!` leaves tools out. */
  undoable: string | string[];
}

const duration = z.custom((value) => parseDuration(value) !== undefined, "expected a duration such as '2s'");
const SHAPE = {
  path: aPath,
  undoable: z.union([z.string(), z.array(z.string())], "expected tools' names, such as 'append_*,edit'"),
  ignore: z.array(z.string()).optional(),
  settle: duration.optional(),
  timeout: duration.optional(),
  confined: z.boolean().optional(),
};

/** The fields that a checkpoint's undo depends on. */
const HOOKS: string[] = [...SUPPLIED, 'run', 'resources'];

const invalid = (message: string): TakebackError => new TakebackError('invalid-config', message);

/** Gives an undo to the tools that `undoable` names. The rest follow `contract`, or the one that takeback ships. */
export function checkpointed(options: CheckpointOptions, contract?: Contract): Contract {
  checkOptions('the checkpoint', z.strictObject(SHAPE), options);
  const patterns = [options.undoable].flat().flatMap((text) => text.split(/[\s,]+/));
  const wanted = patterns.filter((pattern) => pattern !== '' && !pattern.startsWith('!'));
  const unwanted = patterns.filter((pattern) => pattern.startsWith('!')).map((pattern) => pattern.slice(1));
  if (wanted.length === 0) throw invalid("--undoable names no tool. Give names or patterns, such as 'append_*,edit'.");
  const root = new Root(options.path);

  return async (upstream) => {
    // Checked once the server has started, since it may make the folder. A mistyped path would remove approvals and give no undo.
    if (!statsAt(root.path))
      throw invalid(`There is nothing to checkpoint at ${root.path}. Check the path, or create the folder first.`);
    const names = upstream.tools.map(({ name }) => name);
    const stray = [...wanted, ...unwanted].find((pattern) => !names.some((name) => matches(pattern, name)));
    if (stray !== undefined)
      throw invalid(`--undoable has ${excerpt(stray)}, which matches no tool of the server${suggest(stray, names)}`);

    const base: Record<string, Overlay> = (await (contract ?? knownContract(upstream))?.(upstream)) ?? {};
    const folder = await folderTools(upstream, { ...options, path: root.path });
    const overlays = upstream.tools.map(({ name, annotations }): [string, Overlay] => {
      const own = (Object.hasOwn(base, name) && base[name]) || {};
      const isNamed = wanted.includes(name);
      const isChosen = wanted.some((each) => matches(each, name)) && !unwanted.some((each) => matches(each, name));
      const reads = own.reversibility ? own.reversibility === 'read' : annotations?.readOnlyHint === true;
      // A wildcard does not override a reversibility that a contract has set, such as that of a push.
      if (isChosen && own.reversibility && isNamed && !contract)
        return [name, { ...folder.undoable(name), screen: own.screen }];
      if (isChosen && !own.reversibility && (isNamed || !reads)) {
        const made = folder.undoable(name);
        const hook = Object.keys(own).find((key) => HOOKS.includes(key));
        if (hook) throw invalid(`The contract gives ${excerpt(name)} its own ${hook}. Leave it out of --undoable.`);
        return [name, { ...made, ...own, postconditions: { ...made.postconditions, ...own.postconditions } }];
      }
      return [name, reads ? own : { ...own, run: folder.inTurn(name, own.run) }];
    });
    // A name that the server lacks is a mistake in the user's contract, and is reported by the caller.
    return { ...(contract && base), ...Object.fromEntries(overlays) };
  };
}

// Sets refs, the stash and index entries back. In each change, `after` is the value now.
import { join } from 'node:path';
import { Unavailable } from '../../../contract/errors.js';
import { statsAt } from '../../shared/tree/root.js';
import type { Writer } from '../../shared/tree/writer.js';
import { asLines, type Git, linesOf } from './run.js';
import { readStash, STASH } from './state.js';
import type { Change, Edits } from './types.js';

type Run = (args: string[], input?: string) => Promise<string>;

const REASON = 'takeback: undo';

const targetOf = (value: string | undefined): string | undefined => value?.match(/^ref: (.*)/)?.[1];
const withNuls = (items: string[]): string => items.map((item) => `${item}\0`).join('');

/** A lock means that git is running, so the undo waits for it before it changes anything. */
export function mustBeUnlocked(dir: string, { refs, index }: Edits): void {
  const names = refs.flatMap(({ name, before }) => (before === undefined ? [name, 'packed-refs'] : [name]));
  const locks = [...(index.length > 0 ? ['index'] : []), ...names].map((name) => join(dir, `${name}.lock`));
  const held = locks.find(statsAt);
  if (held) throw new Unavailable(`git holds the lock ${held}; if no git command is running, delete that file`);
}

async function writeRefs(run: Run, changes: Change[]): Promise<void> {
  /** Git compares the old value under its lock, so a commit that has just been made is not written over. */
  const command = ({ name, before, after }: Change): string => {
    const old = after && !targetOf(after) ? ` ${after}` : '';
    if (before === undefined) return `delete ${name}${old}`;
    return after === undefined ? `create ${name} ${before}` : `update ${name} ${before}${old}`;
  };
  const direct = changes.filter(({ before }) => !targetOf(before));
  // Git refuses HEAD and its branch in one transaction, and likewise deleting `a/b` and making `a`.
  const transactions = [
    direct.filter(({ name }) => name === 'HEAD'),
    direct.filter(({ name, before }) => name !== 'HEAD' && before === undefined),
    direct.filter(({ name, before }) => name !== 'HEAD' && before !== undefined),
  ];
  for (const each of transactions.filter(({ length }) => length > 0))
    await run(['update-ref', '--no-deref', '-m', REASON, '--stdin'], asLines(each.map(command)));
  for (const { name, before } of changes) {
    const target = targetOf(before);
    if (target) await run(['symbolic-ref', '-m', REASON, '--', name, target]);
  }
}

/** The stash is a log that grows only at its top. Entries are pushed before any is dropped, so a crash loses none. */
async function writeStash(run: Run, git: Git, { before, after }: Change): Promise<void> {
  const wanted = linesOf(before ?? '');
  if (wanted.length === 0)
    return void (await run([
      'update-ref',
      '-d',
      STASH,
      linesOf(after ?? '')
        .at(-1)
        ?.split(' ')[0] ?? '',
    ]));
  const now = after === undefined ? [] : await readStash(git);
  let kept = 0;
  const places: number[] = [];
  for (const [place, line] of now.entries()) {
    if (line === wanted[kept]) kept++;
    else places.push(place);
  }
  for (const line of wanted.slice(kept)) {
    const [id = '', ...message] = line.split(' ');
    await run(['update-ref', '--create-reflog', '-m', message.join(' ') || REASON, STASH, id]);
  }
  // `stash@{0}` is the newest, so dropping the oldest first moves none of the others.
  const top = now.length + wanted.length - kept - 1;
  for (const place of places) await run(['reflog', 'delete', '--updateref', '--rewrite', `${STASH}@{${top - place}}`]);
}

async function writeIndex(run: Run, changes: Change[]): Promise<void> {
  const flagged = (flag: string): string[] =>
    changes.filter(({ before }) => before?.includes(flag)).map(({ name }) => name);
  const fieldsOf = (value: string | undefined): string[][] => linesOf(value ?? '').map((line) => line.split(' '));
  const removals = changes.flatMap(({ name, after }) =>
    fieldsOf(after)
      .slice(0, 1)
      .map(([, id]) => `0 ${id} 0\t${name}`),
  );
  const entries = changes.flatMap(({ name, before }) =>
    fieldsOf(before)
      .filter((fields) => !fields.includes('intent-to-add'))
      .map((fields) => `${fields.slice(0, 3).join(' ')}\t${name}`),
  );
  await run(['update-index', '-z', '--index-info'], withNuls([...removals, ...entries]));
  for (const flag of ['assume-unchanged', 'skip-worktree'])
    if (flagged(flag).length > 0) await run(['update-index', `--${flag}`, '-z', '--stdin'], withNuls(flagged(flag)));
  const announced = flagged('intent-to-add');
  if (announced.length > 0) await run(['add', '--intent-to-add', '--force', '--', ...announced]);
}

export async function write(git: Git, { refs, index }: Edits, writer: Writer): Promise<void> {
  const run: Run = (args, input) => writer.begin(() => git.run(args, input));
  if (index.length > 0) await writeIndex(run, index);
  const stash = refs.find(({ name }) => name === STASH);
  if (stash) await writeStash(run, git, stash);
  await writeRefs(
    run,
    refs.filter((each) => each !== stash),
  );
}

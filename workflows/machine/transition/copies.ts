// From format 2 on, a page names a value that history already holds, and does not repeat it.
// A copy is plain data, with no rule of the machine in it, so every later release reads the same ledger from it.
import type { Change, Page } from '../../../contract/journal.js';
import type { Ledger, Step } from '../../../contract/ledger.js';
import type { Effect, Work } from '../../../contract/messages.js';

const FIELDS = ['terms', 'args', 'before', 'result', 'after'] as const;
type Field = (typeof FIELDS)[number];
/** The field of the same name: in the work that carries the page, in the step's latest effect, or in the step at this index. */
type Source = NonNullable<Change[2]>;

/** A shorter value takes less room than a copy of it. */
const MIN_LENGTH = 32;
const STEP_PATH = /^steps\.(\d+)(?:\.(\w+))?$/;

export interface InHistory {
  work?: Work;
  /** By step, what its latest regular activity reported. */
  effects: ReadonlyMap<string, Effect>;
}

export function withCopies(page: Page, { steps }: Ledger, { work, effects }: InHistory): Page {
  function sourceOf(index: number, field: Field): Source | undefined {
    const step = steps[index] as Step;
    const [source, value]: [Source, unknown] =
      field === 'terms'
        ? termsBefore(steps, index)
        : field === 'args' || field === 'before'
          ? ['work', work?.step === step.id ? work[field] : undefined]
          : ['effect', effects.get(step.id)?.[field]];
    if (value === undefined) return undefined;
    const text = JSON.stringify(value);
    return text.length >= MIN_LENGTH && (value === step[field] || text === JSON.stringify(step[field]))
      ? source
      : undefined;
  }

  const changes = page.changes.flatMap((change): Change[] => {
    const [, index, only] = STEP_PATH.exec(change[0]) ?? [];
    if (index === undefined) return [change];
    const copies = new Map<Field, Change>();
    for (const field of FIELDS.filter((each) => (only ?? each) === each)) {
      const source = sourceOf(Number(index), field);
      if (source !== undefined) copies.set(field, [`steps.${index}.${field}`, null, source]);
    }
    if (copies.size === 0) return [change];
    const rest = only ? [] : Object.entries(change[1] as Step).filter(([field]) => !copies.has(field as Field));
    return only ? [...copies.values()] : [[change[0], Object.fromEntries(rest)], ...copies.values()];
  });
  return { ...page, changes };
}

/** A page changes steps in order, so an earlier step already has its new terms. */
function termsBefore(steps: Step[], index: number): [Source, unknown] {
  let earlier = index - 1;
  while (earlier >= 0 && steps[earlier]?.tool !== steps[index]?.tool) earlier--;
  return [earlier, steps[earlier]?.terms];
}

/** The value that a copy stands for. `ledger` has all the changes before the copy. */
export function copied([path, , source]: Change, { steps }: Ledger, { work, effects }: InHistory): unknown {
  const [, index, field = ''] = STEP_PATH.exec(path) ?? [];
  const id = steps[Number(index)]?.id ?? '';
  const holder = source === 'work' ? work : source === 'effect' ? effects.get(id) : steps[source ?? -1];
  const value = (holder as Record<string, unknown> | undefined)?.[field];
  if (value === undefined) throw new Error(`The journal copies ${path} from ${source}, which history does not hold.`);
  return value;
}

// From format 2 on, a page names a value that history already holds, and does not repeat it.
// A copy is plain data, with no rule of the machine in it, so every later release reads the same ledger from it.
import { applyChanges, type Change, type Page } from '../../../contract/protocol/journal.js';
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { CheckedPlan, Effect, Work } from '../../../contract/protocol/messages.js';

const STEP_FIELDS = ['key', 'terms', 'call', 'args', 'before', 'result', 'after'];
const ATTEMPT_FIELDS = ['key', 'startedAt', 'notAfter'];
/** A shorter value takes less room than a copy of it. */
const MIN_LENGTH = 24;

export interface InHistory {
  /** Absent in a run that loaded its ledger. */
  planned?: Planned;
  /** The input of the activity that carries the page. */
  work?: Work;
  /** By step, what its latest regular activity reported. */
  effects: ReadonlyMap<string, Effect>;
}

/** What the result of the check activity holds of a ledger. */
export interface Planned {
  setup: Ledger['setup'];
  steps: ReadonlyMap<string, Partial<Pick<Step, 'args' | 'terms' | 'call'>>>;
}

export function plannedIn({ setup, steps, terms, ahead }: CheckedPlan): Planned {
  const [termsOf, prepared] = [new Map(terms), new Map(ahead?.steps)];
  const held = steps.map(
    ({ id, tool, args }) => [id, { args, terms: termsOf.get(tool), call: prepared.get(id)?.call }] as const,
  );
  return { setup, steps: new Map(held) };
}

/** What a copy at this path of the ledger stands for. This is a stored format: a case may be added, but never changed. */
function original(path: string[], { steps }: Ledger, { planned, work, effects }: InHistory): unknown {
  const [index, field] = [Number(path[1]), path.at(-1) ?? ''];
  const step = steps[index];
  if (!step) return field === 'setup' ? planned?.setup : undefined;
  const own = work?.step === step.id ? work : undefined;
  const inPlan = planned?.steps.get(step.id);
  switch (field) {
    case 'key':
    case 'before':
    case 'notAfter':
      return own?.[field];
    case 'startedAt':
      return own?.scheduledAt;
    case 'args':
      return own ? own.args : inPlan?.args;
    case 'result':
    case 'after':
      return effects.get(step.id)?.[field];
    case 'call':
      return inPlan?.call;
    case 'terms':
      // A page changes steps in order, so an earlier step already has its new terms.
      return inPlan?.terms ?? steps.findLast(({ tool }, at) => at < index && tool === step.tool)?.terms;
  }
  return undefined;
}

/** The parts of a change's value that a copy could stand for, as paths within it. */
function candidates(path: string, { steps }: Ledger): string[] {
  if (path === '') return ['setup'];
  const [, index, field = ''] = /^steps\.(\d+)\.?(.*)/.exec(path) ?? [];
  const step = steps[Number(index)];
  if (!step) return [];
  if (STEP_FIELDS.includes(field)) return [''];
  const attempt = `${step.undo ? 'undo.' : ''}attempts.${(step.undo ?? step).attempts.length - 1}.`;
  if (field === '') return [...STEP_FIELDS, ...ATTEMPT_FIELDS.map((each) => attempt + each)];
  return attempt.startsWith(`${field}.`) ? ATTEMPT_FIELDS.map((each) => attempt.slice(field.length + 1) + each) : [];
}

export function withCopies(page: Page, ledger: Ledger, inHistory: InHistory): Page {
  const changes = page.changes.map((change): Change => {
    const [path, value] = change;
    const copies = candidates(path, ledger).filter((within) => {
      const part = keysOf(within).reduce((node, key) => (node as Node | undefined)?.[key], value);
      return part !== undefined && isWorthCopying(part, original(keysOf(joined(path, within)), ledger, inHistory));
    });
    return copies.length > 0 ? [path, copies.map(keysOf).reduce(without, value), copies] : change;
  });
  return { ...page, changes };
}

/** Applies the changes of one revision. Copies come last, since the steps' ids and tools decide what they stand for. */
export function applyWithCopies(ledger: Ledger | undefined, changes: Change[], inHistory: InHistory): Ledger {
  const copies: Change[] = [];
  for (const [path, , within = []] of changes) for (const each of within) copies.push([joined(path, each)]);
  return applyChanges(applyChanges(ledger, changes), copies, ([path], changed) => {
    const value = original(keysOf(path), changed, inHistory);
    if (value === undefined) throw new Error(`The journal copies ${path}, which history does not hold.`);
    return value;
  });
}

type Node = Record<string, unknown>;

const keysOf = (path: string): string[] => (path ? path.split('.') : []);
const joined = (path: string, within: string): string => (path && within ? `${path}.${within}` : path + within);

function isWorthCopying(value: unknown, held: unknown): boolean {
  if (held === undefined) return false;
  const text = JSON.stringify(held);
  return text.length >= MIN_LENGTH && (value === held || text === JSON.stringify(value));
}

/** `node` without the part at `keys`, or null if that is all of it. */
function without(node: unknown, [key, ...rest]: string[]): unknown {
  if (key === undefined) return null;
  const copy = (Array.isArray(node) ? [...(node as unknown[])] : { ...(node as Node) }) as Node;
  if (rest.length > 0) copy[key] = without(copy[key], rest);
  else delete copy[key];
  return copy;
}

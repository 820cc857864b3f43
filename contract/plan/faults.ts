import { TakebackError, type Fault } from '../errors.js';
import { formatBytes, LIMITS } from '../limits.js';
import { clip, excerpt } from '../common/text.js';

/** The keys and indexes that lead to a value. */
export type Path = readonly (string | number)[];

const MAX_FAULTS = 200;
/** A search for faults stops here. Formatting one for each of a million values would hold the event loop for seconds. */
export const ENOUGH_FAULTS = 5000;

export const TOO_DEEP = `nested more than ${LIMITS.depth} levels deep`;
export const TOO_BIG = `the plan is larger than ${formatBytes(LIMITS.planBytes)} as JSON; split it, or pass large values by name`;
export const TOO_MANY_VALUES = `the plan holds more than ${LIMITS.planValues} values; split it, or pass large values by name`;
export const TOO_MANY_STEPS = `a plan may have at most ${LIMITS.steps} steps; split it`;

export function formatPath(path: Path): string {
  const parts = path.map((key, index) =>
    typeof key === 'string' && /^[\p{L}_$][\p{L}\p{N}_$-]{0,80}$/u.test(key)
      ? `${index === 0 ? '' : '.'}${key}`
      : `[${excerpt(key, 80)}]`,
  );
  return clip(parts.join(''), 400);
}

export function faultAt(path: Path, message: string): Fault {
  return { path: formatPath(path), message };
}

/** The same faults, placed inside `parent`. */
export function under(parent: Path, faults: Fault[]): Fault[] {
  const prefix = formatPath(parent);
  return faults.map(({ path, message }) => ({
    path: prefix && path && !path.startsWith('[') ? `${prefix}.${path}` : prefix + path,
    message,
  }));
}

/** A set of paths, as a trie. */
export class Places {
  private readonly inner = new Map<string, Places>();
  private marked = false;

  constructor(paths: Path[] = []) {
    for (const path of paths) this.add(path);
  }

  private add([key, ...rest]: Path): void {
    if (key === undefined) this.marked = true;
    else {
      const next = this.inner.get(String(key)) ?? new Places();
      this.inner.set(String(key), next);
      next.add(rest);
    }
  }

  /** Whether `path` is one of the places, or inside one. */
  covers([key, ...rest]: Path): boolean {
    return this.marked || (key !== undefined && (this.inner.get(String(key))?.covers(rest) ?? false));
  }

  /** Whether one of the places is at `path`, or inside it. */
  within([key, ...rest]: Path): boolean {
    if (key === undefined) return this.marked || this.inner.size > 0;
    return this.inner.get(String(key))?.within(rest) ?? false;
  }
}

/** Keeps a list short enough to read, and to store in a ledger. */
export function capped(faults: Fault[]): Fault[] {
  const shown = faults.slice(0, MAX_FAULTS).map(({ path, message }) => ({ path, message: clip(message, 1000) }));
  const rest = faults.length - shown.length;
  const message = `and ${faults.length >= ENOUGH_FAULTS ? 'at least ' : ''}${rest} more`;
  return rest > 0 ? [...shown, { path: '', message }] : shown;
}

export function invalidPlan(faults: Fault[]): TakebackError {
  return new TakebackError('invalid-plan', 'The plan cannot be read. Nothing was run.', { faults: capped(faults) });
}

export function faultInText(text: string, offset: number, message: string): Fault {
  let line = 1;
  let start = 0;
  for (let end = text.indexOf('\n'); end !== -1 && end < offset; end = text.indexOf('\n', start)) {
    line += 1;
    start = end + 1;
  }
  return { path: `line ${line}, column ${offset - start + 1}`, message };
}

/** Collects the faults of a text. Finding a line takes a scan, so reading stops once the list is full. */
export class TextFaults {
  private readonly faults: Fault[] = [];

  constructor(private readonly text: string) {}

  add(offset: number, message: string): void {
    if (this.faults.length === MAX_FAULTS - 1) throw this.fatal(offset, `${message} (reading stopped here)`);
    this.faults.push(faultInText(this.text, offset, message));
  }

  fatal(offset: number, message: string): TakebackError {
    return invalidPlan([...this.faults, faultInText(this.text, offset, message)]);
  }

  throwIfAny(): void {
    if (this.faults.length > 0) throw invalidPlan(this.faults);
  }
}

/** `expected …, got …`, with the advice that a bare YAML or JSON value needs when text was meant. */
export function expected(what: string, got: unknown): string {
  const needsQuotes = what.startsWith('a string') && (typeof got === 'number' || typeof got === 'boolean');
  return `expected ${what}, got ${excerpt(got, 80)}${needsQuotes ? '; put it in quotes to keep it as written' : ''}`;
}

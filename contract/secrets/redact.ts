// Redacts a ledger, which stores the real values because an undo needs them. The workflow bundle imports this file.
import { isStored } from '../blobs.js';
import { isObject } from '../common/json.js';
import type { Ledger, Step } from '../ledger/ledger.js';
import { LONGEST, REDACTED, Scrubber } from './scrub.js';
import { isMeantAs, isPlainlySecret, plainSecretsIn } from './names.js';

/** What a name in `secrets` may start with, to hold in one of a call's values alone. */
export const PLACES = ['args', 'result', 'snapshot', 'preview', 'context'] as const;
export type Place = (typeof PLACES)[number];

type Names = readonly string[] | undefined;
type Path = readonly string[];
/** A ledger, or some of its steps. */
type LedgerPart = { steps: readonly Step[]; context?: Ledger['context'] };

const DEEPEST = 100;

/**
 * Whether a name in `secrets` ends the path. The preview of a large value may have cut a key short, and a model may
 * have misspelt an argument.
 */
function isSecret(path: Path, names: Names): boolean {
  const fits = (key: string | undefined, part: string): boolean =>
    key === part ||
    (key !== undefined &&
      ((key.length > 1 && key.endsWith('…') && part.startsWith(key.slice(0, -1))) ||
        (path[0] === 'args' && key !== 'args' && isMeantAs(key, part))));
  return (names ?? []).some((name) => {
    const parts = name.toLowerCase().split('.');
    return parts.every((part, index) => fits(path[path.length - parts.length + index], part));
  });
}

/** A path, and whether it is secret. The rows of a list repeat their paths, so each is tested once. */
class Field {
  readonly isSecret: boolean;
  #inner?: Map<string, Field>;

  constructor(
    readonly path: Path,
    readonly names: Names,
  ) {
    this.isSecret = isSecret(path, names);
  }

  /** A list, and a plan's wrapping of a value, add nothing to a path. */
  into(key: string): Field {
    if (key === '$literal' || key === '$join') return this;
    this.#inner ??= new Map();
    let field = this.#inner.get(key);
    if (!field) this.#inner.set(key, (field = new Field([...this.path, key.toLowerCase()], this.names)));
    return field;
  }
}

/** Arguments that are still text could not be read, so nobody knows where their fields are. */
const isSecretAt = (value: unknown, { isSecret, path, names }: Field): boolean =>
  isSecret || (typeof value === 'string' && path.length === 1 && path[0] === 'args' && Boolean(names?.length));

function parsed(text: string): unknown {
  try {
    return /^\s*[{[]/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** The strings and numbers in a value's secret fields, also in JSON that it holds as text. It need not be JSON itself. */
export function secretsIn(value: unknown, names: Names, place: Place): string[] {
  const found: string[] = [];
  // A vendor's response can hold a socket, whose objects refer to each other.
  const [seen, seenInside] = [new Set<unknown>(), new Set<unknown>()];
  function visit(node: unknown, field: Field, inside: boolean, depth: number): void {
    const secret = inside || field.isSecret;
    const inner = (item: unknown, at = field): void => visit(item, at, secret, depth + 1);
    if (secret && ['string', 'number', 'bigint'].includes(typeof node)) found.push(String(node));
    if (typeof node === 'string') return inner(parsed(node));
    if (typeof node !== 'object' || node === null || ArrayBuffer.isView(node)) return;
    const visited = secret ? seenInside : seen;
    if (visited.has(node) || depth > DEEPEST) return;
    visited.add(node);
    if (isStored(node)) inner(node.preview);
    else if (Array.isArray(node)) for (const item of node) inner(item);
    else for (const [key, item] of Object.entries(node)) if (key !== '$from') inner(item, field.into(key));
  }
  if (names?.length) visit(value, new Field([place], names), false, 0);
  return found;
}

/** The secrets in what a caller gave: in the declared fields, and in those whose names are plainly secret. */
export function givenSecrets(value: unknown, names: Names, place: 'args' | 'context'): string[] {
  return [...secretsIn(value, names, place), ...plainSecretsIn(value)];
}

type Scrub = (text: string) => string;

/**
 * A copy of a JSON value with its secret fields replaced, and with `scrub` applied to the rest of its text. A field is
 * secret if `names` has it, or its name is plainly secret.
 */
export function mask<T>(value: T, names: Names, place: Place, scrub: Scrub): T {
  const cache = new Map<string, boolean>();
  return maskFields(value, names, place, scrub, (field) => {
    if (!cache.has(field)) cache.set(field, isPlainlySecret(field));
    return cache.get(field) === true;
  });
}

/** A copy of a JSON value with `scrub` applied to all of its text. No field is hidden for its name. */
export function scrubAll<T>(value: T, scrub: Scrub): T {
  return maskFields(value, undefined, 'result', scrub);
}

function maskFields<T>(value: T, names: Names, place: Place, scrub: Scrub, alsoSecret?: (field: string) => boolean): T {
  function visit(node: unknown, field: Field): unknown {
    if (node === undefined || node === null) return node;
    if (isSecretAt(node, field)) return REDACTED;
    const isLeaf = typeof node === 'number' || (typeof node === 'string' && node !== '');
    if (isLeaf && alsoSecret?.(field.path.at(-1) as string)) return REDACTED;
    if (typeof node === 'string') return scrub(node);
    if (typeof node === 'number') return scrub(String(node)) === String(node) ? node : REDACTED;
    if (isStored(node)) return { ...node, preview: visit(node.preview, field) };
    if (Array.isArray(node)) return node.map((item) => visit(item, field));
    if (!isObject(node)) return node;
    const entries = Object.entries(node).map(([key, item], index): [string, unknown] => {
      const shown = scrub(key);
      return [shown === key ? key : `${shown} ${index + 1}`, visit(item, field.into(key))];
    });
    return Object.fromEntries(entries);
  }
  return visit(value, new Field([place], names)) as T;
}

/**
 * One value without the fields that `secrets` names, wherever else in it their values appear. It knows nothing of
 * values that other steps passed on: `redactLedger` does.
 */
export function redact<T>(value: T, secrets: Names): T {
  const anywhere = secrets?.map((name) => name.replace(new RegExp(`^(${PLACES.join('|')})(\\.|$)`), '') || 'result');
  const scrubber = new Scrubber(secretsIn(value, anywhere, 'result'));
  return mask(value, anywhere, 'result', (text) => scrubber.text(text));
}

/** The fields of a ledger that hold a tool's values, and those that hold sentences or names made from them. */
const VALUES = new Map<string, Place>([
  ['args', 'args'],
  ['shownArgs', 'args'],
  ['result', 'result'],
  ['preview', 'preview'],
  ['context', 'context'],
  ...['before', 'after', 'found', 'expected'].map((field): [string, Place] => [field, 'snapshot']),
]);
const SENTENCES = new Set([
  ...['goal', 'title', 'reason', 'message', 'summary', 'undoSummary', 'discrepancy', 'residue', 'resultLost', 'broken'],
  ...['resources', 'scope', 'requestId', 'status', 'data', 'why', 'matching', 'refusal', 'paths', 'alreadyBack'],
]);
/** Hashes of the arguments, against which a short secret could be guessed. */
const HASHES = new Set(['fingerprint', 'planHash', 'likeness', 'digest']);

/** The secret values that a step is known to hold. */
export function secretsOf({ terms, secrets = [], args, result, before, after, part, undo }: Step): string[] {
  if (!terms.secrets) return secrets;
  return [
    ...secrets,
    ...secretsIn(args, terms.secrets, 'args'),
    ...secretsIn([result, part?.result, undo?.part?.result], terms.secrets, 'result'),
    ...secretsIn([before, after, part?.after], terms.secrets, 'snapshot'),
  ];
}

const namesIn = (steps: readonly Step[]): string[] => [...new Set(steps.flatMap(({ terms }) => terms.secrets ?? []))];

/** A value that is secret in one step is secret in the whole saga. */
export function scrubberOf({ steps, context }: LedgerPart): Scrubber {
  const names = namesIn(steps);
  const undeclared = steps.flatMap(({ args }) => plainSecretsIn(args));
  return new Scrubber([
    ...steps.flatMap(secretsOf),
    ...undeclared,
    ...[context, ...steps.flatMap(({ live }) => live?.actor?.context ?? [])].flatMap((each) =>
      givenSecrets(each, names, 'context'),
    ),
  ]);
}

/** How many characters of the other steps' secrets go into an activity's input. */
const SHARED_SECRETS_LENGTH = 4096;

/** The values that a step's work must hide, beyond its own fields: those passed to it, then the saga's latest. */
export function secretsFor(step: Step, sources: string[], { steps, context }: LedgerPart): string[] {
  const passed = steps.flatMap((each) =>
    sources.includes(each.id) ? [...secretsOf(each), ...plainSecretsIn(each.result)] : [],
  );
  const needed = [...(step.secrets ?? []), ...passed];
  const others = secretsIn(context, namesIn(steps), 'context');
  for (let at = steps.length - 1, length = 0; at >= 0 && length < SHARED_SECRETS_LENGTH; at--) {
    for (const value of secretsOf(steps[at] as Step))
      if ((length += Math.min(value.length, LONGEST) + 3) <= SHARED_SECRETS_LENGTH) others.push(value);
  }
  return [...new Set([...needed, ...others].map((value) => value.slice(0, LONGEST)))];
}

/** A live call's tool is known only once a worker has answered for it. */
const isKnown = ({ live, call, terms, state, attempts }: Step): boolean =>
  !live ||
  Boolean(call ?? live.scope ?? live.argsFrom ?? terms.secrets) ||
  (state === 'failed' && attempts.length === 0);

/** A part of the ledger, or a reply made from it, as `redactLedger` would show it. Its large values may be whole. */
export function redactWith<T>(ledger: LedgerPart, part: T): T {
  const scrubber = scrubberOf(ledger);
  const all = namesIn(ledger.steps);
  const steps = new Map(ledger.steps.map((step) => [step.id, step]));
  const byTool = new Map(ledger.steps.filter(isKnown).map(({ tool, terms }) => [tool, terms.secrets ?? []]));
  const namesOf = (step: Step): Names => (isKnown(step) ? step.terms.secrets : (byTool.get(step.tool) ?? ['args']));
  const text = (sentence: string): string => scrubber.text(sentence);
  // An agent may write back what it has read, so a result loses only what is known to be secret.
  const exact = (sentence: string): string => scrubber.exact(sentence);

  function visit(node: unknown, outer: Names, field: string, inStep = false): unknown {
    const place = VALUES.get(field);
    // A result by itself is for the agent that asked for it, and may hold a token for its next call.
    if (place === 'result' && !inStep) return maskFields(node, outer, place, exact);
    if (place) return mask(node, outer, place, place === 'result' ? exact : text);
    if (typeof node === 'string' && HASHES.has(field)) return all.length > 0 || !scrubber.isEmpty ? REDACTED : node;
    if (typeof node === 'string') return SENTENCES.has(field) ? text(node) : node;
    if (Array.isArray(node)) return node.map((item) => visit(item, outer, field));
    if (!isObject(node)) return node;
    const isStep = isObject(node.terms);
    const step = isStep ? (node as unknown as Step) : steps.get(node.step as string);
    const names = step ? namesOf(step) : outer;
    const shown = Object.entries(node).filter(([key]) => !(isStep && key === 'secrets'));
    // A saga's status is one of our codes. An attempt's comes from the provider, and may hold a secret.
    const own = (key: string): boolean => key === 'status' && !('outcome' in node);
    return Object.fromEntries(
      shown.map(([key, item]) => [key, own(key) ? item : visit(item, names, key, isStep || field === 'part')]),
    );
  }
  return visit(part, all, '') as T;
}

/**
 * The ledger for a person, a model or an export: of the same shape, with each secret as `[redacted]`. To show large
 * values whole, read them from the blob store first.
 */
export function redactLedger(ledger: Ledger): Ledger {
  return redactWith(ledger, ledger);
}

/** One of a step's values, such as a large one that was read from the blob store, as `redactLedger` would show it. */
export function redactValue<T>(ledger: LedgerPart, step: string, place: Place, value: T): T {
  const field = place === 'snapshot' ? 'before' : place;
  return redactWith(ledger, { step, [field]: value })[field] as T;
}

// Removes secret values from a job's messages, before they reach history or a log.
import { type Logger, stdSerializers } from 'pino';
import type { AttemptReport, CheckReport, Effect, Outcome, UndoNotes, Work } from '../../contract/protocol/messages.js';
import type { Json } from '../../contract/common/json.js';
import { REDACTED, Scrubber } from '../../contract/secrets/scrub.js';
import { replaceTokens } from '../../contract/secrets/tokens.js';
import { plainSecretsIn } from '../../contract/secrets/names.js';
import { mask, type Place, scrubAll, secretsIn } from '../../contract/secrets/redact.js';

/** The most that one answer adds to its step's list of secret values, in characters. */
const MAX_LISTED = 64 * 1024;
const LOG_METHODS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal'];

const firstKeyOf = (key: string): string => key.replace(/(_undo|_r\d+)+$/, '');

function holdsValues(outcome: Outcome): boolean {
  if (outcome.kind !== 'attempted' && outcome.kind !== 'checked') return false;
  const { deferred } = outcome.kind === 'attempted' ? outcome.attempt : outcome.check;
  return (outcome.effect ?? deferred?.handle) !== undefined;
}

export class Secrets {
  readonly #names: string[] | undefined;
  readonly #scrubber: Scrubber;
  /** What a provider returned in fields with plainly secret names. Hidden in messages and logs, but not from the agent. */
  readonly #returned = new Scrubber();
  readonly #persisted: unknown[] = [];
  readonly #key: string;

  constructor(work: Work, names: string[] | undefined, credentials: string[]) {
    this.#names = names?.length ? names : undefined;
    this.#scrubber = new Scrubber([...credentials, ...(work.secrets ?? [])]);
    this.#key = work.key;
    this.learn('context', work.context);
    this.learn('args', work.edit?.args);
  }

  readonly text = (text: string): string => this.#returned.exact(this.#scrubber.text(text));

  /** From now on, the values of its secret fields are hidden. */
  learn(place: Place, value: unknown): void {
    try {
      this.#scrubber.add(secretsIn(value, this.#names, place));
      (place === 'args' || place === 'context' ? this.#scrubber : this.#returned).add(plainSecretsIn(value));
    } catch {
      // A getter that throws must not turn a call that happened into one that failed.
    }
  }

  /** From now on, these values are hidden. */
  add(values: string[]): void {
    this.#scrubber.add(values);
  }

  /** Hides this step's completion token in messages and logs, in each spelling. */
  addToken(token: string | undefined): void {
    if (token !== undefined) this.#returned.add([token]);
  }

  /** A state with this step's completion tokens masked. Those of other steps are only listed as secrets, since an undo must restore them. */
  withoutOwnTokens(state: Json): Json {
    return replaceTokens(state, (token, key) => {
      if (firstKeyOf(key) === firstKeyOf(this.#key)) return REDACTED;
      this.#scrubber.add([token]);
      return token;
    });
  }

  /** Like `learn`, for JSON that the ledger is to hold. */
  learnPersisted(place: Place, value: unknown): void {
    this.learn(place, value);
    this.#persisted.push(value);
  }

  hide<T>(place: Place, value: T): T {
    this.learn(place, value);
    return mask(value, this.#names, place, this.text);
  }

  /** The outcome with no secret in its messages and evidence. Its values are not masked, since an undo needs them; it lists the secrets in them. */
  redact(outcome: Outcome, work: Work): Outcome {
    if (outcome.kind === 'late') {
      const { secrets = outcome.secrets, ...answer } = this.redact(outcome.answer, work);
      return { ...outcome, answer: answer as typeof outcome.answer, secrets };
    }
    const { kind, first } = work;
    const redacted = this.#scrubbed(outcome);
    if (kind !== 'prepare' && !holdsValues(outcome)) return redacted;
    const values = this.#secretsPersisted();
    // A live call's arguments stay hidden until its tool's secret fields are known, even if there are none.
    const names = this.#names ?? (first && outcome.kind === 'attempted' ? [] : undefined);
    return names || values.length > 0 ? { ...redacted, secrets: { names, values } } : redacted;
  }

  /** A logger that hides the secrets known at the time of each line. */
  logger(log: Logger): Logger {
    return new Proxy(log, {
      get: (target, name): unknown => {
        const member: unknown = Reflect.get(target, name);
        if (typeof member !== 'function') return member;
        if (name === 'child')
          return (bindings: object, options?: object) =>
            this.logger(target.child(this.#loggable(bindings) as object, options));
        if (!LOG_METHODS.includes(name as string)) return member.bind(target);
        return (...parts: unknown[]): void => {
          if (!target.isLevelEnabled(name as string)) return;
          const [first, ...rest] = parts;
          const line = first instanceof Error ? [{ err: first }, ...(rest.length > 0 ? rest : [first.message])] : parts;
          Reflect.apply(member, target, this.#loggable(line) as unknown[]);
        };
      },
    });
  }

  #loggable(value: unknown): unknown {
    const open: unknown[] = [];
    function plain(this: unknown, _key: string, item: unknown): unknown {
      if (typeof item === 'bigint') return String(item);
      if (typeof item !== 'object' || item === null) return item;
      open.length = open.indexOf(this) + 1;
      if (open.includes(item) || open.length > 20) return '[Circular]';
      const shown = item instanceof Error ? stdSerializers.err(item) : item;
      open.push(shown);
      return shown;
    }
    try {
      // A line may hold any of the call's values, so each name counts wherever it is.
      const json: unknown = JSON.parse(JSON.stringify(value, plain));
      const names = this.#names?.map((name) => name.replace(/^(args|result|snapshot|preview|context)\./, ''));
      this.#scrubber.add(secretsIn(json, names, 'preview'));
      this.#returned.add(plainSecretsIn(json));
      return mask(json, names, 'preview', this.text);
    } catch {
      return Array.isArray(value) ? ['a line that could not be logged'] : {};
    }
  }

  /** A credential is listed only where a value holds it already, so the list adds nothing to what history has. */
  #secretsPersisted(): string[] {
    const found = new Set<string>();
    if (!this.#scrubber.isEmpty) scrubAll(this.#persisted, (text) => this.#scrubber.exact(text, found));
    let length = 0;
    return [...found].filter((value) => (length += value.length + 3) <= MAX_LISTED);
  }

  #scrubbed(outcome: Outcome): Outcome {
    const texts = <T extends object>(holder: T, ...fields: (keyof T)[]): T => {
      const copy = { ...holder };
      for (const field of fields) if (typeof copy[field] === 'string') copy[field] = this.text(copy[field]) as never;
      return copy;
    };
    const parts = ({ alreadyBack }: UndoNotes): UndoNotes =>
      Array.isArray(alreadyBack) ? { alreadyBack: alreadyBack.map(this.text) } : {};
    const report = <T extends AttemptReport | CheckReport>(given: T): T => ({
      ...texts(
        given as T & Partial<AttemptReport & CheckReport>,
        'message',
        'requestId',
        'status',
        'residue',
        'gaveUp',
      ),
      ...parts(given as UndoNotes),
      ...(given.found !== undefined && { found: this.hide('snapshot', given.found) }),
    });
    const effect = (given: Effect | undefined): { effect?: Effect } =>
      given ? { effect: texts(given, 'resultLost', 'broken', 'summary', 'undoSummary') } : {};

    switch (outcome.kind) {
      case 'prepared': {
        // Resources are not masked, since locks and the order of calls depend on them.
        const { needs } = outcome.call;
        return {
          ...outcome,
          call: { ...texts(outcome.call, 'summary'), ...(needs && { needs: texts(needs, 'why') }) },
        };
      }
      case 'scoped':
      case 'late':
        return outcome;
      case 'objected':
        return texts(outcome, 'reason');
      case 'attempted': {
        const check = outcome.check && { check: report(outcome.check) };
        return {
          ...texts(outcome, 'residue'),
          ...parts(outcome),
          attempt: report(outcome.attempt),
          ...check,
          ...effect(outcome.effect),
        };
      }
      case 'checked':
        return { ...outcome, check: report(outcome.check), ...effect(outcome.effect) };
    }
  }
}

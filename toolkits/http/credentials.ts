// Providers quote credentials back, in errors above all. What they quote must not reach the ledger.
import { isHarmless } from '../../contract/secrets/credentials.js';
import { WITHHELD } from '../../contract/secrets/masks.js';
import { REDACTED } from '../../contract/secrets/scrub.js';

const SECRET_NAME = /auth|key|token|secret|cookie|password|credential|signature|session/i;
/** Anything shorter turns up in ordinary text. */
const SHORTEST = 8;

export class Credentials {
  readonly #secrets: string[];

  constructor(headers: Record<string, string>) {
    const values = Object.entries(headers).flatMap(([name, value]) =>
      SECRET_NAME.test(name) && !isHarmless(name, value) ? [value.trim()] : [],
    );
    const basic = values.flatMap((value) =>
      /^basic /i.test(value) ? Buffer.from(value.slice(6), 'base64').toString().split(':') : [],
    );
    const tokens = values
      .flatMap((value) => value.split(/; */))
      .map((part) => part.replace(/^\w+ +|^[\w-]+=(?=[^=])/, ''));
    this.#secrets = [...values, ...tokens, ...basic]
      .filter((secret) => secret.length >= SHORTEST)
      .flatMap((secret) => [secret, encodeURIComponent(secret), secret.replaceAll('/', '\\/')]);
  }

  hide(text: string, mask = REDACTED): string {
    return this.#secrets.reduce((rest, secret) => rest.replaceAll(secret, mask), text);
  }

  areIn(value: unknown): boolean {
    const text = JSON.stringify(value ?? null);
    return this.hide(text) !== text;
  }

  /** For a value that a later step or an undo may pass on. Its mask is one that no call will send. */
  hideIn(value: unknown): unknown {
    return this.areIn(value) ? JSON.parse(this.hide(JSON.stringify(value), WITHHELD)) : value;
  }
}

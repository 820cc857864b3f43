// The credentials in this process's environment.
import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { Scrubber } from '../../contract/secrets/scrub.js';
import { scrubAll } from '../../contract/secrets/redact.js';
import { findCredentials } from '../../contract/secrets/credentials.js';

/** A variable such as `SSL_KEY` may name a file, and that path is no secret. */
export function credentialsIn(env: NodeJS.ProcessEnv = process.env): string[] {
  return findCredentials(env, (value) => (isAbsolute(value) || /^\.\.?\//.test(value)) && existsSync(value));
}

/** A JSON value with this process's credentials masked. For what does not pass through a ledger. */
export function withoutCredentials<T>(value: T): T {
  const scrubber = new Scrubber(credentialsIn());
  return scrubber.isEmpty ? value : scrubAll(value, (text) => scrubber.exact(text));
}

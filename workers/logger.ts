import { createRequire } from 'node:module';
import { destination, levels, pino, type Logger } from 'pino';
import type * as PinoPretty from 'pino-pretty';
import { credentialsIn } from '../platform/environment/credentials.js';
import { TakebackError } from '../contract/errors.js';
import { Scrubber } from '../contract/secrets/scrub.js';
import { mask } from '../contract/secrets/redact.js';
import { excerpt, oneLine } from '../contract/common/text.js';

const LEVELS = [...Object.keys(levels.values), 'silent'];

/** JSON lines on stderr, or readable lines if that is a terminal. `TAKEBACK_LOG_LEVEL` overrides `level`. */
export function createLogger(options: { level?: string } = {}): Logger {
  const setting = process.env.TAKEBACK_LOG_LEVEL?.trim();
  const level = (setting || options.level || 'info').toLowerCase();
  if (!LEVELS.includes(level)) {
    const place = setting ? 'TAKEBACK_LOG_LEVEL' : 'The log level';
    throw new TakebackError('usage', `${place} is ${excerpt(level)}. Use one of ${LEVELS.join(', ')}.`);
  }
  // Written at once, so that the last lines before a crash are not lost.
  const stderr = destination({ dest: 2, sync: true });
  const format = process.stderr.isTTY ? prettyFormat() : jsonFormat;
  return pino({ level }, { write: (line) => stderr.write(format(withoutCredentials(line))) });
}

function withoutCredentials(line: string): string {
  // A config may load its environment after the logger is made.
  const scrubber = new Scrubber(credentialsIn());
  if (scrubber.text(line) === line) return line;
  return JSON.stringify(mask(JSON.parse(line), undefined, 'result', (text) => scrubber.text(text)));
}

/** The same JSON value, with the control characters that JSON allows escaped too. */
function jsonFormat(line: string): string {
  return `${oneLine(line.trimEnd())}\n`;
}

function prettyFormat(): (line: string) => string {
  const { prettyFactory } = createRequire(import.meta.url)('pino-pretty') as typeof PinoPretty;
  const colorize = process.stderr.hasColors?.() ?? false;
  const pretty = prettyFactory({ colorize, singleLine: true, ignore: 'pid,hostname', translateTime: 'SYS:HH:MM:ss' });
  return (line) => pretty(printable(JSON.parse(line)));
}

function printable(value: unknown): unknown {
  if (typeof value === 'string') return oneLine(value);
  if (Array.isArray(value)) return value.map(printable);
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [oneLine(key), printable(inner)]));
}

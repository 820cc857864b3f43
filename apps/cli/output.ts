import { credentialsIn } from '../../platform/environment/credentials.js';
import { isObject } from '../../contract/common/json.js';
import type { Ledger } from '../../contract/ledger/ledger.js';
import { Scrubber } from '../../contract/secrets/scrub.js';
import { redactLedger } from '../../contract/secrets/redact.js';
import { oneLine } from '../../contract/common/text.js';

const writeStdout = process.stdout.write.bind(process.stdout);
let json = false;
let documentPrinted = false;

/** Keeps stdout for the command's own output: what a tool or the config prints goes to stderr. */
export function guardOutput(options: { json: boolean }): void {
  json = options.json;
  process.stdout.write = process.stderr.write.bind(process.stderr);
  // A reader that has gone, as in `takeback list | head`, is no reason to stop a saga halfway.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (!['EPIPE', 'EIO', 'ECONNRESET', 'ERR_STREAM_DESTROYED'].includes(error.code ?? '')) throw error;
    });
  }
}

/** Prints lines for a person. Under `--json` it prints nothing. */
export function print(...lines: (string | string[])[]): void {
  const all = lines.flat();
  if (!json && all.length > 0) writeStdout(`${all.join('\n')}\n`);
}

const isLedger = (value: unknown): value is Ledger =>
  isObject(value) && 'format' in value && 'revision' in value && Array.isArray(value.steps);

/** The document with each ledger in it redacted. */
function shown(document: unknown): unknown {
  if (isLedger(document)) return redactLedger(document);
  if (Array.isArray(document)) return document.map(shown);
  if (!isObject(document) || 'toJSON' in document) return document;
  return Object.fromEntries(Object.entries(document).map(([name, value]) => [name, shown(value)]));
}

/** An error may quote a connection string or a key. */
export function withoutCredentials(text: string): string {
  return new Scrubber(credentialsIn()).text(text);
}

/** Prints the command's one document under `--json`, and nothing otherwise. */
export function printJson(document: unknown): void {
  if (!json || documentPrinted) return;
  documentPrinted = true;
  // JSON.stringify leaves C1 controls and direction marks as they are; spelled out, they parse to the same value.
  writeStdout(`${JSON.stringify(shown(document), null, 2).split('\n').map(oneLine).join('\n')}\n`);
}

/** Prints lines on stderr, with or without `--json`. */
export function warn(...lines: (string | string[])[]): void {
  const all = lines.flat();
  if (all.length > 0) process.stderr.write(`${all.join('\n')}\n`);
}

/** Whether a person is there to read a question and answer it. */
export function canAsk(): boolean {
  return !json && process.stdin.isTTY && process.stdout.isTTY;
}

export async function flush(): Promise<void> {
  await new Promise((resolve) => writeStdout('', resolve));
  await new Promise((resolve) => process.stderr.write('', resolve));
}

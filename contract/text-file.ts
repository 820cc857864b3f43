import { readFileSync } from 'node:fs';

/** The text of a file saved as UTF-8 or UTF-16, without its byte-order mark. */
export function readTextFile(file: string): string {
  const bytes = readFileSync(file);
  const mark = bytes.subarray(0, 2).toString('hex');
  return new TextDecoder(mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8').decode(bytes);
}

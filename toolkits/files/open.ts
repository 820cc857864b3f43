// A file of any size as text, a piece at a time.
import type { FileHandle } from 'node:fs/promises';
import { type Decoded, decodeChunks, hasInvalidBytes } from '../../contract/common/charset.js';
import { separatorOf } from './lines.js';
import { MAX_TEXT_BYTES, textIn } from './text.js';

export interface OpenText extends Pick<Decoded, 'charset' | 'guessed'> {
  separator: string;
  hasInvalid: boolean;
  pieces: AsyncIterable<string> | string[];
}

export async function bytesAt(handle: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

/** Nothing for a binary file. A large file's charset is told from its start. */
export async function openText(handle: FileHandle, size: number, label?: string): Promise<OpenText | undefined> {
  const isWhole = size <= MAX_TEXT_BYTES;
  const start = isWhole ? await handle.readFile() : await bytesAt(handle, 0, MAX_TEXT_BYTES);
  const decoded = textIn(start, label);
  if (!decoded) return undefined;
  const { text, charset, guessed } = decoded;
  const form = { charset, guessed, separator: separatorOf(text) };
  if (isWhole) return { ...form, hasInvalid: hasInvalidBytes(start, decoded), pieces: [text] };
  const chunks = handle.createReadStream({ start: 0, autoClose: false, highWaterMark: 1 << 20 });
  return { ...form, hasInvalid: false, pieces: decodeChunks(chunks, charset) };
}

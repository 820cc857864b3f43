import { formatBytes, LIMITS } from '../limits.js';
import { faultAt, faultInText, invalidPlan } from './faults.js';

function encodingOf(bytes: Uint8Array): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';
  // Without a mark, the zero halves of ASCII characters give UTF-16 away.
  const zeros = (parity: number): number =>
    bytes.subarray(0, 1024).filter((byte, index) => byte === 0 && index % 2 === parity).length;
  const [even, odd] = [zeros(0), zeros(1)];
  if (Math.abs(even - odd) * 16 <= Math.min(bytes.length, 1024)) return 'utf-8';
  return odd > even ? 'utf-16le' : 'utf-16be';
}

function decodeBytes(bytes: Uint8Array): string {
  const encoding = encodingOf(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const text = new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, '\n');
    const message = `the text is not valid ${encoding.toUpperCase()}; save the file as UTF-8`;
    throw invalidPlan([faultInText(text, text.indexOf('\ufffd'), message)]);
  }
}

/** The text of a file, however it was saved, with `\n` ending each line. */
export function decode(source: string | Uint8Array): string {
  if (source.length > LIMITS.planFileBytes) {
    throw invalidPlan([faultAt([], `the text is larger than ${formatBytes(LIMITS.planFileBytes)}; split the plan`)]);
  }
  const text = (typeof source === 'string' ? source : decodeBytes(source))
    .replace(/\r\n?/g, '\n')
    // Files that were joined keep a byte order mark at the start of each part.
    .replace(/^\ufeff+|(?<=\n)\ufeff(?=\{)/g, '');
  const zero = text.indexOf('\0');
  if (zero !== -1) throw invalidPlan([faultInText(text, zero, 'this is not text; save the plan as UTF-8')]);
  return text;
}

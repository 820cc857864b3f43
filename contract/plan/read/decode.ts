import { decodeText, hasInvalidBytes } from '../../common/charset.js';
import { formatBytes, LIMITS } from '../../limits.js';
import { faultAt, faultInText, invalidPlan } from '../faults.js';

/** A plan's text is sent to providers, so its charset is never guessed. */
function decodeBytes(bytes: Uint8Array): string {
  const decoded = decodeText(bytes, 'utf-8');
  if (!hasInvalidBytes(bytes, decoded)) return decoded.text;
  const text = decoded.text.replace(/\r\n?/g, '\n');
  const message = `the text is not valid ${decoded.charset.toUpperCase()}; save the file as UTF-8`;
  throw invalidPlan([faultInText(text, text.indexOf('\ufffd'), message)]);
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

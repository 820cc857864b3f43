// The one place that turns bytes into text and back. jschardet names the charset, and iconv-lite converts it.
import { isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';
import iconv from 'iconv-lite';
import type * as Jschardet from 'jschardet';

const require = createRequire(import.meta.url);

/** Other single-byte charsets are left out: in a short file they cannot be told from windows-1252, and £ would read as Ł. */
const CANDIDATES = [
  ...['ascii', 'utf-8', 'utf-16', 'utf-16-le', 'utf-16-be', 'utf-32'],
  ...['cp1252', 'cp932', 'gb18030', 'cp949', 'big5hkscs'],
];

export const BOM = '\ufeff';

interface Charset {
  charset: string;
  /** The bytes are not Unicode and had no label, so the charset is only the likeliest one. */
  guessed: boolean;
}

export interface Decoded extends Charset {
  /** Without its byte-order mark. Each invalid sequence is U+FFFD. */
  text: string;
  bom: boolean;
}

/** iconv-lite also knows base64 and hex, which are no charsets. */
export const isCharset = (label: string): boolean => !/base.?64|hex/i.test(label) && iconv.encodingExists(label);

/** As in browsers, Latin-1 and ASCII mean windows-1252, since text with those labels often holds € or curly quotes. */
export const charsetNamed = (label: string): string =>
  /^(iso.?8859.?1|latin.?1|(us.)?ascii)$/i.test(label) ? 'windows-1252' : label.toLowerCase();

/** A label applies only to bytes that are not Unicode, and only if it names a charset. */
function charsetOf(bytes: Uint8Array, label = ''): Charset {
  // Loaded on first use: its tables take 0.1 s, and most clients decode nothing.
  const { chardet } = require('jschardet') as typeof Jschardet;
  const { encoding } = chardet.detect(bytes, { includeEncodings: CANDIDATES, maxBytes: bytes.length || 1 });
  const found = encoding?.toLowerCase() ?? 'ascii';
  if (isCharset(label) && !found.startsWith('utf')) return { charset: charsetNamed(label), guessed: false };
  return { charset: found.replace('ascii', 'utf-8'), guessed: !/^(utf|ascii)/.test(found) };
}

export function decodeAs(bytes: Uint8Array, charset: string): Pick<Decoded, 'text' | 'bom'> {
  const text = iconv.decode(bytes, charset, { stripBOM: false });
  return text.startsWith(BOM) ? { text: text.slice(1), bom: true } : { text, bom: false };
}

export function decodeText(bytes: Uint8Array, label?: string): Decoded {
  const found = charsetOf(bytes, label);
  return { ...found, ...decodeAs(bytes, found.charset) };
}

/** For text that is too long to hold. No character is split between two pieces. */
export async function* decodeChunks(chunks: AsyncIterable<Buffer>, charset?: string): AsyncGenerator<string> {
  let decoder: iconv.DecoderStream | undefined;
  for await (const chunk of chunks)
    yield (decoder ??= iconv.getDecoder(charset ?? charsetOf(chunk).charset)).write(chunk);
  yield decoder?.end() ?? '';
}

/** A character that the charset lacks becomes `?`. */
export const encodeText = (text: string, charset: string): Buffer => iconv.encode(text, charset, { addBOM: false });

/** Whether some of the bytes are not valid in the charset, as opposed to spelling U+FFFD itself. */
export function hasInvalidBytes(bytes: Uint8Array, { text, charset }: Decoded): boolean {
  return text.includes('\ufffd') && !(/^utf.?8$/.test(charset) ? isUtf8(bytes) : charset.startsWith('utf'));
}

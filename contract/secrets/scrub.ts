// Finds secret values in text, in the spellings that errors and logs give them. The workflow bundle imports this file.
import { oneLine } from '../common/text.js';
import { maskTokens } from './tokens.js';

export const REDACTED = '[redacted]';

/** A shorter value is not looked for: it would match everywhere. */
const SHORTEST = 3;
/** A shorter value counts only as a whole word. */
const DISTINCT = 6;
/** A longer value is matched by this many characters, and all the text after a match is hidden. */
export const LONGEST = 512;
const WORD = /[\p{L}\p{N}]/u;

/** Credentials that are recognised by their form. None matches a space, a quote or a shell's operator, so none hides a command. */
const SHAPES = [
  /(:\/\/[^\s:/@?#\\]{0,200}:)[\w.~%!$*+,=^:-]{1,500}(?=@)/g,
  /(\b(?:Bearer|Basic) )(?=[\w.~+/-]{0,200}[\d=])[\w.~+/=-]{12,}/g,
  /([?&;](?:api[_-]?key|(?:access_)?token|(?:client_)?secret|password|pwd)=)[\w.~%+/=-]+/gi,
];

/** Rules out most text in one test. */
const IN_EACH_SHAPE = /:\/\/|Bearer |Basic |=/;

const BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';

/** The base64 characters that depend on the value alone, at each of the three offsets that it can have in a longer text. */
export function inBase64(value: string): string[] {
  const bytes = new TextEncoder().encode(value);
  return [0, 2, 4].map((skip) => {
    let text = '';
    for (let bit = skip; bit + 6 <= bytes.length * 8; bit += 6) {
      const pair = ((bytes[bit >> 3] ?? 0) << 8) | (bytes[(bit >> 3) + 1] ?? 0);
      text += BASE64[(pair >> (10 - (bit & 7))) & 63];
    }
    return text;
  });
}

function spellings(value: string): string[] {
  const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
  const inUrl = encodeURIComponent(value.replace(/\p{Cs}/gu, ''));
  const inForm = inUrl
    .replace(/[!'()~]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll('%20', '+');
  const texts = [value, value.trim(), oneLine(value), escaped(value), escaped(escaped(value)), inUrl, inForm];
  return [...new Set([...texts, ...(value.length >= 8 ? inBase64(value) : [])])];
}

const startOf = (text: string, at: number): number =>
  ((text.charCodeAt(at) & 1023) << 20) | ((text.charCodeAt(at + 1) & 1023) << 10) | (text.charCodeAt(at + 2) & 1023);

interface Spelling {
  text: string;
  value: string;
}

const NONE: readonly Spelling[] = [];

export class Scrubber {
  readonly #values = new Set<string>();
  readonly #byText = new Map<string, Spelling[]>();
  /** The lengths of the spellings that start in one way. Thousands of keys can share a prefix, but few lengths. */
  readonly #lengths = new Map<number, Set<number>>();

  constructor(values: Iterable<string> = []) {
    this.add(values);
  }

  add(values: Iterable<string>): void {
    for (const whole of values) {
      const value = whole.slice(0, LONGEST);
      if (value.trim().length < SHORTEST || value === REDACTED || this.#values.has(value)) continue;
      this.#values.add(value);
      for (const text of spellings(value)) {
        const start = startOf(text, 0);
        if (!this.#lengths.get(start)?.add(text.length)) this.#lengths.set(start, new Set([text.length]));
        if (!this.#byText.get(text)?.push({ text, value })) this.#byText.set(text, [{ text, value }]);
      }
    }
  }

  get isEmpty(): boolean {
    return this.#values.size === 0;
  }

  /** The text without the known values, and without what has the shape of a credential. */
  text(text: string): string {
    const known = this.exact(maskTokens(text, REDACTED));
    return IN_EACH_SHAPE.test(known)
      ? SHAPES.reduce((rest, shape) => rest.replace(shape, `$1${REDACTED}`), known)
      : known;
  }

  /** The text without the known values. Each one that it held is added to `found`. */
  exact(text: string, found?: Set<string>): string {
    if (this.isEmpty) return text;
    let [clean, copied] = ['', 0];
    for (let at = 0; at <= text.length - SHORTEST; at++) {
      if (text[at] === '[' && text.startsWith(REDACTED, at)) at += REDACTED.length - 1;
      else {
        for (const spelling of this.#spellingsAt(text, at)) {
          const end = endOf(spelling, text, at);
          if (end === undefined) continue;
          found?.add(spelling.value);
          // Values that overlap become one mask.
          if (at >= copied) clean += text.slice(copied, at) + REDACTED;
          copied = Math.max(copied, end);
        }
      }
    }
    return clean + text.slice(copied);
  }

  #spellingsAt(text: string, at: number): readonly Spelling[] {
    const lengths = this.#lengths.get(startOf(text, at));
    return lengths ? [...lengths].flatMap((length) => this.#byText.get(text.slice(at, at + length)) ?? NONE) : NONE;
  }
}

/** Where the match at `at` ends. A prefix never matches, or an agent could guess a secret one letter at a time. */
function endOf({ text: wanted, value }: Spelling, text: string, at: number): number | undefined {
  if (value.length >= LONGEST) return text.length;
  const end = at + wanted.length;
  return wanted.length >= DISTINCT || !WORD.test(`${text[at - 1] ?? ''}${text[end] ?? ''}`) ? end : undefined;
}

import { printParseErrorCode, visit } from 'jsonc-parser';
import type { Json, JsonObject } from '../../common/json.js';
import { LIMITS } from '../../limits.js';
import { excerpt } from '../../common/text.js';
import { TextFaults, TOO_DEEP, TOO_MANY_STEPS, TOO_MANY_VALUES } from '../faults.js';
import { numberFault, setMember } from '../values.js';

const PROBLEMS: Partial<Record<ReturnType<typeof printParseErrorCode>, string>> = {
  PropertyNameExpected: 'expected a key in double quotes',
  ValueExpected: 'expected a value',
  ColonExpected: 'expected a colon',
  CommaExpected: 'expected a comma',
  CloseBraceExpected: 'expected "}"',
  CloseBracketExpected: 'expected "]"',
  EndOfFileExpected: 'expected nothing more',
  UnexpectedEndOfString: 'the string is not closed on its line (write a line break as \\n)',
  InvalidEscapeCharacter: 'a backslash in a string must be written twice',
  InvalidUnicode: '\\u needs four hexadecimal digits',
  InvalidCharacter: 'a tab or other control character in a string must be escaped',
  InvalidSymbol: 'expected JSON, with keys and text in straight double quotes',
};

/** Thrown to stop the parser where the next value of JSON Lines starts. */
const NEXT_VALUE = new Error('next value');

/** The JSON values in `text`: one, or with `lines` any number in a row. With `quote`, faults quote the text. */
export function parseJsonValues(text: string, lines: boolean, quote = true): Json[] {
  const faults = new TextFaults(text);
  const end = text.trimEnd().length;
  const values: Json[] = [];
  const open: (Json[] | JsonObject)[] = [];
  let key = '';
  let base = 0;
  let count = 0;

  function add(value: Json, offset: number): void {
    if (++count > LIMITS.planValues) throw faults.fatal(base + offset, TOO_MANY_VALUES);
    const parent = open.at(-1) ?? values;
    if (Array.isArray(parent)) parent.push(value);
    else setMember(parent, key, value);
  }

  function begin(container: Json[] | JsonObject, offset: number): void {
    if (open.length >= LIMITS.depth) throw faults.fatal(base + offset, TOO_DEEP);
    add(container, offset);
    open.push(container);
  }

  const visitor: Parameters<typeof visit>[1] = {
    onObjectBegin: (offset) => begin({}, offset),
    onArrayBegin: (offset) => begin([], offset),
    onObjectEnd: () => void open.pop(),
    onArrayEnd: () => void open.pop(),
    onObjectProperty(name, offset) {
      if (Object.hasOwn(open.at(-1) ?? {}, name)) faults.add(base + offset, `duplicate key ${excerpt(name)}; keep one`);
      key = name;
    },
    onLiteralValue(value: Json, offset, length) {
      const start = base + offset;
      const fault = typeof value === 'number' && numberFault(value, text.slice(start, start + length));
      if (fault) faults.add(start, quote ? fault : 'this number would lose digits; put it in quotes');
      add(value === 0 ? 0 : value, offset);
    },
    onError(code, offset, length) {
      const start = base + offset;
      const name = printParseErrorCode(code);
      if (name === 'EndOfFileExpected' && text[start] === '{') {
        if (!lines) throw faults.fatal(start, 'expected nothing more, but a second object starts here');
        if (values.length >= LIMITS.steps) throw faults.fatal(start, TOO_MANY_STEPS);
        base = start;
        throw NEXT_VALUE;
      }
      const unfinished = name.startsWith('UnexpectedEnd') || (name === 'InvalidSymbol' && open.length > 0);
      if (start >= end || (unfinished && start + length >= end)) {
        throw faults.fatal(end, 'the JSON ends before it is complete; it may have been cut off');
      }
      const found = quote ? `, at ${excerpt(text.slice(start, start + length), 40)}` : '';
      throw faults.fatal(start, `${PROBLEMS[name] ?? 'this is not JSON'}${found}`);
    },
  };

  for (;;) {
    try {
      visit(text.slice(base), visitor, { allowTrailingComma: true });
      faults.throwIfAny();
      return values;
    } catch (error) {
      if (error !== NEXT_VALUE) throw error;
    }
  }
}

/**
 * One JSON value; comments and trailing commas are allowed. Throws `invalid-plan`, with `faults`, for bad syntax, a
 * duplicate key, or a number that would change.
 */
export function parseJson(text: string, { quote = true } = {}): Json {
  return parseJsonValues(text.replace(/^\ufeff/, ''), false, quote)[0] ?? null;
}

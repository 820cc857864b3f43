import { Composer, isAlias, isScalar, isSeq, Lexer, Parser } from 'yaml';
import type { CST, ParsedNode, Scalar, YAMLError, YAMLMap } from 'yaml';
import { isObject, type Json } from '../../common/json.js';
import { LIMITS } from '../../limits.js';
import { clip, excerpt, oneLine } from '../../common/text.js';
import { TextFaults, TOO_BIG, TOO_DEEP } from '../faults.js';
import { numberFault } from '../values.js';

/** The library composes by recursion, so depth is checked on the tokens first. */
function* tokens(text: string, faults: TextFaults): Generator<CST.Token> {
  const parser = new Parser();
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > LIMITS.depth + 2) throw faults.fatal(parser.offset, TOO_DEEP);
    if (++count > 2 * LIMITS.planValues)
      throw faults.fatal(parser.offset, 'the plan is too long for YAML; write it as JSON');
  }
  yield* parser.end();
}

function scalarFault({ value, source, type, range }: Scalar.Parsed, text: string): string | undefined {
  if (typeof value === 'number') {
    return /^[-+]?0\d/.test(source)
      ? `YAML would drop the leading zero of ${clip(source, 40)}; put it in quotes, or leave the zero off a number`
      : numberFault(value, source);
  }
  // `Order #42` and `#ff0000` are text to a person, and a comment to YAML.
  const rest = text.slice(range[1], range[1] + 40);
  const cut = type === 'PLAIN' && (source === '' ? /^ *#[^\s#]/ : /^ +#\d/).test(rest) && typeof value !== 'boolean';
  return cut ? 'YAML reads "#" as the start of a comment; put the text in quotes, or a space after "#"' : undefined;
}

/**
 * In place of the library's `toJS`. Its alias limit counts uses and not size, so it refuses 100 steps that merge one
 * anchor, and with a higher limit it takes quadratic time.
 */
function convertDocument(root: ParsedNode, text: string, faults: TextFaults): Json {
  const anchors = new Map<string, { value: Json; size: number }>();
  // Counts what aliases expand to, without expanding them.
  let size = 0;

  function convertMap(node: YAMLMap.Parsed): Json {
    const own = new Map<string, Json>();
    const merged = new Map<string, Json>();
    for (const pair of node.items) {
      const name = convert(pair.key);
      const value = convert(pair.value);
      const offset = (pair.key ?? node).range[0];
      if (typeof name !== 'string') faults.add(offset, 'a key must be text');
      else if (pair.value === null) faults.add(offset, `${excerpt(name)} has no value; quote text that holds a comma`);
      else if (own.has(name)) faults.add(offset, `duplicate key ${excerpt(name)}; keep one`);
      else if (name !== '<<' || !isScalar(pair.key) || pair.key.type !== 'PLAIN') own.set(name, value);
      else {
        for (const source of Array.isArray(value) ? value : [value]) {
          if (!isObject(source)) faults.add(offset, '"<<" merges mappings only');
          else for (const [key, member] of Object.entries(source)) if (!merged.has(key)) merged.set(key, member);
        }
      }
    }
    return Object.fromEntries([...merged, ...own]);
  }

  function convert(node: ParsedNode | null): Json {
    if (node === null) return null;
    const offset = node.range[0];
    if (isAlias(node)) {
      const anchor = anchors.get(node.source);
      if (!anchor) throw faults.fatal(offset, `no anchor ${excerpt(node.source)} is complete before this alias`);
      size += anchor.size;
      if (size > LIMITS.planBytes) throw faults.fatal(offset, `with its aliases expanded, ${TOO_BIG}`);
      return anchor.value;
    }
    const start = size++;
    let value: Json;
    if (isScalar(node)) {
      const fault = scalarFault(node, text);
      if (fault) faults.add(offset, fault);
      value = node.value as Json;
      if (typeof value === 'string') size += value.length;
    } else value = isSeq(node) ? node.items.map(convert) : convertMap(node);
    if (node.anchor) anchors.set(node.anchor, { value, size: size - start });
    return value;
  }

  return convert(root);
}

/** Names the likely cause where the library's message would hide it. */
function describeProblem({ pos, message }: YAMLError, text: string): [offset: number, message: string] {
  const space = text.search(/[:-]\u00a0/);
  if (space !== -1) return [space + 1, 'YAML needs an ordinary space here, and this is a no-break space'];
  const json = text.search(/^[{[]/m);
  if (json > 0) return [json, 'JSON follows other text here; remove that text, or put the JSON in a code fence'];
  return [pos[0], `not valid YAML: ${clip(oneLine(message), 200)}`];
}

/** One YAML document, by the core schema of YAML 1.2 whatever it declares: `no` and dates stay text. */
export function parseYaml(text: string): Json {
  const faults = new TextFaults(text);
  const composer = new Composer({ schema: 'core', resolveKnownTags: false, stringKeys: true, uniqueKeys: false });
  let plan: Json = null;
  for (const { contents, errors, warnings } of composer.compose(tokens(text, faults))) {
    const problem = errors[0] ?? warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    if (problem) throw faults.fatal(...describeProblem(problem, text));
    const value = contents && convertDocument(contents, text, faults);
    if (contents === null || value === null) continue;
    if (plan !== null) throw faults.fatal(contents.range[0], 'a second YAML document starts here; give one plan');
    plan = value;
  }
  faults.throwIfAny();
  return plan;
}

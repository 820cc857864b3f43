// A step can hold every word of a description and still be another action: the opposite transfer, or -50 for 50.
import { isObject, type Json } from '../common/json.js';
import type { Step } from '../ledger/ledger.js';
import { FILLER, stem, UNSPACED } from './match-words.js';

interface Word {
  text: string;
  /** Its place among the words that are not filler. */
  at: number;
  /** Given by the nearest preposition before it, or by its argument's name. */
  role?: string;
  negated: boolean;
  /** The argument that holds it. */
  field?: string;
}

const ROLES = new Map(
  Object.entries({
    from: 'from source src sender old',
    to: 'to into onto for target destination dest recipient new',
    by: 'by',
    before: 'before',
    after: 'after',
  }).flatMap(([role, words]) => words.split(' ').map((word): [string, string] => [word, role])),
);
const PREPOSITIONS = new Set('from to into onto for by before after'.split(' '));
const ENDS_A_ROLE = new Set('on in at with and'.split(' '));
const NEGATIONS = new Set('not no never without non un except'.split(' '));
const OPPOSITES = [
  ['on', 'off'],
  ['in', 'out'],
] as const;

/** A number with its sign and its decimals, or a word. A hyphen after a letter or a digit is no sign. */
const TOKEN = /(?:(?<![\p{L}\p{N}])-\p{Sc}?)?\d+(?:[.,]\d+)*(?![\p{L}\p{N}])|[\p{L}\p{M}\p{N}]+/gu;
const isNumber = (text: string): boolean => /^-?\d[\d.,]*$/.test(text);

/** `matchScore` reads no further into the arguments than this either. */
const ARGUMENT_CHARS = 500;

function tokens(text: string): string[] {
  const plain = text
    .normalize('NFKC')
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .toLowerCase()
    .replace(/\u2212/g, '-')
    .replace(/n['’]t\b/g, ' not');
  return (plain.match(TOKEN) ?? []).map((token) => token.replace(/\p{Sc}|(?<=^-?\p{Sc}?[\d,]+)\.00?$/gu, ''));
}

/** `names` are filler words that count all the same, such as the file "a". */
function wordsOf(text: string, names: Set<string>): Word[] {
  const all = tokens(text);
  const words: Word[] = [];
  let role: string | undefined;
  let negated = false;
  for (const [index, token] of all.entries()) {
    if (PREPOSITIONS.has(token)) role = ROLES.get(token);
    else if (NEGATIONS.has(token)) negated = true;
    else if (ENDS_A_ROLE.has(token)) role = undefined;
    else if (names.has(token) || !FILLER.has(token)) {
      words.push({ text: stem(token), at: words.length, role, negated: negated || all[index + 1] === 'false' });
      negated = false;
    }
  }
  return words;
}

/** The words of what looks like a path: "a" and "txt" in "move a.txt". */
const pathParts = (text: string): string[] =>
  text.split(/\s+/).flatMap((word) => (/\w[./]\w/.test(word) ? tokens(word) : []));

/** The first arguments, as their paths and their values as text. */
function fieldsOf(args: Json): [path: string, value: string][] {
  const fields: [string, string][] = [];
  let room = ARGUMENT_CHARS;
  const visit = (value: Json, path: string): void => {
    if (!isObject(value) && !Array.isArray(value)) {
      const text = String(value).slice(0, ARGUMENT_CHARS);
      fields.push([path, text]);
      room -= text.length + 1;
      return;
    }
    for (const [key, inner] of Object.entries(value)) if (room > 0) visit(inner, `${path}/${key}`);
  };
  visit(args, '');
  return fields;
}

/** Whether the description, although the step holds all its words, uses them in a way that the step does not. */
export function couldMatchAnother(description: string, step: Step): boolean {
  const fields = fieldsOf(step.args);
  const inPaths = [description, ...fields.map(([, value]) => value)].flatMap(pathParts);
  const names = new Set(
    [...fields.map(([, value]) => value.toLowerCase()), ...inPaths].filter((name) => FILLER.has(name)),
  );
  const summary = wordsOf(step.call?.summary ?? '', names);
  const values = fields
    .flatMap(([field, value]) => {
      const role = tokens(field).map((token) => ROLES.get(token));
      return wordsOf(value, names).map((word) => ({ ...word, field, role: role.findLast(Boolean) }));
    })
    .map((word, at) => ({ ...word, at }));
  const labels = [...fields.map(([field, value]) => `${field} ${value === 'false' ? value : ''}`), step.tool].flatMap(
    (text) => wordsOf(text, new Set()),
  );

  const uses = (word: Word, among: Word[]): Word[] =>
    among.flatMap((held) => {
      const inside = UNSPACED.test(word.text) ? held.text.indexOf(word.text) : held.text === word.text ? 0 : -1;
      return inside < 0 ? [] : [{ ...held, at: held.at + inside / 1000 }];
    });
  /** Looks in the summary first, then in the arguments, then in the names of the tool and its fields. */
  const held = (word: Word): Word[] =>
    [summary, values, labels].map((source) => uses(word, source)).find((found) => found.length > 0) ?? [];
  const rolesOf = (word: Word): string[] => uses(word, [...summary, ...values]).flatMap(({ role }) => role ?? []);
  /** Who or what the action was about, as opposed to its verb and its kind. */
  const isParty = (word: Word): boolean =>
    uses(word, values).length > 0 || (uses(word, labels).length === 0 && uses(word, summary.slice(1)).length > 0);

  function isMisused(word: Word): boolean {
    const found = held(word);
    if (found.length === 0)
      return isNumber(word.text) || inPaths.some((part) => names.has(part) && stem(part) === word.text);
    if (!found.some(({ negated }) => negated === word.negated)) return true;
    // "Lock" is in the name of the tool that did "Unlock the door".
    const reversed = summary.some(({ text }) => ['un', 'de', 'dis'].some((prefix) => text === prefix + word.text));
    if (reversed && uses(word, summary).length === 0) return true;
    if (!word.role || !isParty(word)) return false;
    const roles = rolesOf(word);
    // "The change to pricing" fits "Update pricing", but "the mail from Ann" does not fit "Mail Ann".
    return roles.length > 0 ? !roles.includes(word.role) : word.role !== 'to';
  }

  function areSwapped(first: Word, second: Word): boolean {
    if (isNumber(first.text) !== isNumber(second.text) || first.text === second.text) return false;
    const source = [summary, values].find((each) => uses(first, each).length > 0 && uses(second, each).length > 0);
    if (!source) return false;
    const gaps = uses(first, source).flatMap((one) => uses(second, source).map((other) => other.at - one.at));
    if (gaps.some((gap) => gap > 0)) return false;
    // In "to checking from savings" the roles say which is which, in any order.
    const byRole = [first, second].some((word) => word.role !== undefined && rolesOf(word).includes(word.role));
    if (byRole && first.role !== second.role) return false;
    if (isNumber(first.text) || UNSPACED.test(first.text)) return true;
    // "The Apollo project" is "the project Apollo", unless the two words are two arguments.
    const [ones, others] = [uses(first, values), uses(second, values)];
    const sameField = ones.some((one) => others.some((other) => other.field === one.field));
    if (ones.length > 0 && others.length > 0 && !sameField) return true;
    return second.at - first.at > 1 || !gaps.includes(-1) || first.role !== second.role;
  }

  const [said, done] = [tokens(description), tokens(`${step.call?.summary ?? ''} ${fields.join(' ')}`)];
  if (OPPOSITES.some(([word, other]) => said.includes(word) && !said.includes(other) && done.includes(other)))
    return true;
  const wanted = wordsOf(description, names);
  const parties = wanted.filter(isParty);
  return (
    wanted.some(isMisused) ||
    parties.some((first, index) => parties.slice(index + 1).some((second) => areSwapped(first, second)))
  );
}

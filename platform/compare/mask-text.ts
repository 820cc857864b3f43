// A file may hold secrets that no saga has seen, such as one that a person has just added to `.env`.
// This finds names with their values. The rules for fields and for environment variables say which are secret.
import { findCredentials } from '../../contract/secrets/credentials.js';
import { isPlainlySecret } from '../../contract/secrets/names.js';
import { REDACTED } from '../../contract/secrets/scrub.js';

const NAME = String.raw`(?<![\w.-])([\w.-]{1,100})`;
/** `=`, `:`, `:=` or `=>`, perhaps after a type. Or the comma in `define('NAME', …)`. */
const ASSIGNS = String.raw`(?:["']?\]?[ \t]{0,40}(?::[ \t]?[\w&<>[\].| ]{1,40}=|:=|=>|[:=])|(?<=\(["'][\w.-]{1,100})["'],)\s{0,40}`;
const quoted = (mark: string): RegExp =>
  new RegExp(String.raw`(${NAME}${ASSIGNS}[a-z@]?${mark})([^${mark}\\\n]+(?:\\.[^${mark}\\\n]*){0,100})`, 'g');

/** Each gives what comes before the value, the name, and the value. */
const NAMED_VALUES = [
  // `NAME=value` and `name: value` on a line of their own.
  /^([ \t#-]{0,100}(?:export |ENV )?([\w.-]{1,100})[ \t]{0,40}[:=][ \t]{0,40})([^\s].*)$/gm,
  // A string in code or JSON.
  ...['"', "'", '`'].map(quoted),
  // In a command, an address or a log line.
  new RegExp(String.raw`(${NAME}=)([^\s"'\x60&;=>{][^\s"'\x60&;]*)`, 'g'),
  /(<([\w.-]{1,100})>)([^<\n]+)/g,
];
const IN_URL = /(:\/\/[^\s:/@]{0,200}:)[^\s/]{1,500}(?=@)/g;
const IN_HEADER = /(authorization["']?[ \t]{0,9}[:=,][ \t]{0,9}["'`]?(?:bearer|basic|token) )[\w.~+/=-]+/gi;
const PRIVATE_KEY = /(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----)([^]{0,20000}?)(?=-----END |$)/g;

function hide(whole: string, start: string, name: string, value: string): string {
  const asVariable = name.replace(/(?<=[a-z\d])(?=[A-Z])|[.-]/g, '_');
  const isSecret = isPlainlySecret(name) || findCredentials({ [asVariable]: value }).includes(value.trim());
  return isSecret ? start + REDACTED : whole;
}

/** It keeps the number of lines. */
export function maskSettings(text: string): string {
  const rest = text
    .replace(PRIVATE_KEY, (_whole, start: string, key: string) => start + key.replace(/[^\r\n]+/g, REDACTED))
    .replace(IN_URL, `$1${REDACTED}`)
    .replace(IN_HEADER, `$1${REDACTED}`);
  return NAMED_VALUES.reduce((masked, pattern) => masked.replace(pattern, hide), rest);
}

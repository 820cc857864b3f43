// A file may hold secrets that no saga has seen, such as one that a person has just added to `.env`.
import { findCredentials } from '../../contract/secrets/credentials.js';
import { isPlainlySecret } from '../../contract/secrets/names.js';
import { REDACTED } from '../../contract/secrets/scrub.js';

/** `NAME=value` and `name: value` on a line of their own, and `"name": "value"` anywhere. */
const SETTING = /^([ \t#-]{0,100}(?:export )?([\w.-]{1,100})[ \t]{0,40}[:=][ \t]{0,40})([^\s].*)$/gm;
const JSON_FIELD = /("([\w.-]{1,100})"\s{0,40}:\s{0,40}")([^"\\\n]+(?:\\.[^"\\\n]*){0,100})/g;
const PRIVATE_KEY = /(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----)([^]{0,20000}?)(?=-----END |$)/g;

/** It keeps the number of lines. */
export function maskSettings(text: string): string {
  const hide = (whole: string, start: string, name: string, value: string): string =>
    isPlainlySecret(name) || findCredentials({ [name]: value }).includes(value.trim()) ? start + REDACTED : whole;
  return text
    .replace(PRIVATE_KEY, (_whole, start: string, key: string) => start + key.replace(/[^\r\n]+/g, REDACTED))
    .replace(SETTING, hide)
    .replace(JSON_FIELD, hide);
}

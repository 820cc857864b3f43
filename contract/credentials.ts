// The credentials that this process holds, as far as its environment gives them away.
import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';

const NAME = /(^|_)(API)?(KEY|TOKEN|SECRET|CREDENTIAL|PASS|AUTH)S?$|PASSW(OR)?D$|WEBHOOK(_URL)?$/i;
const IN_URL = /:\/\/[^\s:/@]*:([^\s/]+)@/;

/** A password such as "postgres" is also a word of ordinary text. */
const isDistinct = (value: string): boolean => value.length >= 16 || (value.length >= 8 && !/^[a-z]+$/.test(value));

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function credentialsIn(env: NodeJS.ProcessEnv = process.env): string[] {
  return Object.entries(env)
    .flatMap(([name, given = '']) => {
      const value = given.trim();
      if (name === 'TAKEBACK_ENCRYPTION_KEYS') return value.match(/[\w+/=-]{43,}/g) ?? [];
      const password = IN_URL.exec(value)?.[1];
      if (password) return [password, decoded(password)];
      const namesFile = (): boolean => isAbsolute(value) && existsSync(value);
      return NAME.test(name) && !/PUBLIC|PUBLISHABLE/i.test(name) && !namesFile() ? [value] : [];
    })
    .filter(isDistinct);
}

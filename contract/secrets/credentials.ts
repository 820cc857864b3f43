// Tells which environment variables hold credentials, by their names and values.

const NAME = /(^|_)(API)?(KEY|TOKEN|SECRET|CREDENTIAL|PASS|AUTH)S?$|PASSW(OR)?D$|PASSPHRASE$|WEBHOOK(_URL)?$/i;
const IN_URL = /:\/\/[^\s:/@]*:([^\s/]+)@/;

/** Keys and tokens that are no secret, whatever their value. */
const NOT_SECRET =
  /PUBLIC|PUBLISHABLE|(^|_)MAX_\w*TOKENS$|(^|_)(SORT|PARTITION|FOREIGN|CACHE|IDEMPOTENCY|OBJECT|PAGE|NEXT|CONTINUATION)_?(KEY|TOKEN)S?$/i;
/** Names that a setting may have as well as a credential, unless `SURE` matches too. */
const UNSURE = /(KEY|AUTH)S?$/i;
const SURE = /API|SECRET|PRIVATE|ACCESS|SIGNING|ENCRYPTION|MASTER|ADMIN|AUTH_KEY|BASIC_AUTH/i;
const WORD = /^([A-Z]{1,15}|[A-Z]?[a-z]{1,15}([A-Z][a-z]{1,15}){0,3})\d{0,2}$|^\d{1,4}$/;

/** Whether a variable or a header only sounds secret, as `SORT_KEY=created_at` and `AUTH=disabled` do. */
export function isHarmless(given: string, value: string): boolean {
  const name = given.replaceAll('-', '_');
  if (NOT_SECRET.test(name)) return true;
  if (!UNSURE.test(name) || SURE.test(name)) return false;
  return value.split(/[\s_.,/#~-]+/).every((part) => part === '' || WORD.test(part));
}

/** A password such as "postgres" is also a word of ordinary text. */
const isDistinct = (value: string): boolean => value.length >= 16 || (value.length >= 8 && !/^[a-z]+$/.test(value));

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

const registered = new Set<string>();

/** For credentials that this process was given some other way, such as in a header on its command line. */
export function maskFromNowOn(values: string[]): void {
  for (const value of values) registered.add(value);
}

export function findCredentials(env: NodeJS.ProcessEnv, isPath = (_value: string): boolean => false): string[] {
  return Object.entries(env)
    .flatMap(([name, given = '']) => {
      const value = given.trim();
      if (name === 'TAKEBACK_ENCRYPTION_KEYS') return value.match(/[\w+/=-]{43,}/g) ?? [];
      const password = IN_URL.exec(value)?.[1];
      if (password) return [password, decoded(password)];
      return NAME.test(name) && !isHarmless(name, value) && !isPath(value) ? [value] : [];
    })
    .concat([...registered])
    .filter(isDistinct);
}

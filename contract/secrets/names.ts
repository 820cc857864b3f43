// Field names that are secret although no tool declared them. The workflow bundle imports this file.

/** A bare `token` or `key` is not here: it is as often a paging token, a currency or an id. */
const PLAINLY_SECRET = new RegExp(
  `(${[
    'pass(word|wd|phrase|code)(confirm(ation)?|\\d)?s?',
    'secret',
    '(api|private|secret|secretaccess|signing|encryption)key',
    '(api|access|refresh|auth|bearer|session|bot|oauth)token',
    '^cv[vc]2?',
  ].join('|')})$`,
);
/** Public by design, whatever follows. */
const PUBLIC = /^(public|publishable)/;
const OFTEN_MISSPELT = ['password', 'passphrase'];

const DEEPEST = 100;

const fold = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');

/** One letter was dropped or swapped with the next; in a longer name, also added or changed. */
function isTypo(typed: string, name: string): boolean {
  if (Math.abs(typed.length - name.length) > 1 || typed[0] !== name[0]) return false;
  let at = 0;
  while (at < name.length && typed[at] === name[at]) at++;
  const restIsEqual = (inTyped: number, inName: number): boolean =>
    typed.slice(at + inTyped) === name.slice(at + inName);
  if (restIsEqual(0, 1) || (typed[at] === name[at + 1] && typed[at + 1] === name[at] && restIsEqual(2, 2))) return true;
  return name.length >= 6 && (restIsEqual(1, 0) || restIsEqual(1, 1));
}

/** Whether a field's name was probably meant to be `name`: `pasword` for `password`, or `api_key` for `apiKey`. */
export function isMeantAs(field: string, name: string): boolean {
  const [typed, wanted] = [fold(field), fold(name)];
  return typed === wanted || isTypo(typed, wanted);
}

export function isPlainlySecret(field: string): boolean {
  if (field.length < 3 || field.length > 100) return false;
  const name = fold(field);
  return (PLAINLY_SECRET.test(name) && !PUBLIC.test(name)) || OFTEN_MISSPELT.some((word) => isTypo(name, word));
}

/**
 * The text and numbers in a value's plainly secret fields. Such a name does not cover a whole object, which may hold
 * what an approver must see.
 */
export function plainSecretsIn(value: unknown): string[] {
  const found: string[] = [];
  const cache = new Map<string, boolean>();
  // A vendor's response can hold a socket, whose objects refer to each other.
  const seen = new Set<unknown>();
  function visit(node: unknown, secret: boolean, depth: number): void {
    if (secret && (typeof node === 'string' || typeof node === 'number')) found.push(String(node));
    if (typeof node !== 'object' || node === null || ArrayBuffer.isView(node)) return;
    if (depth > DEEPEST || seen.has(node)) return;
    seen.add(node);
    if (Array.isArray(node)) for (const item of node) visit(item, secret, depth + 1);
    else {
      for (const key of Object.keys(node)) {
        const item = (node as Record<string, unknown>)[key];
        if (!cache.has(key)) cache.set(key, isPlainlySecret(key));
        visit(item, key === '$literal' || key === '$join' ? secret : cache.get(key) === true, depth + 1);
      }
    }
  }
  visit(value, false, 0);
  return found;
}

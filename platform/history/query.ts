// Text in visibility queries.

/** Temporal's SQL stores escape these as MySQL does, so on the others a value that holds one equals nothing. */
const UNPORTABLE = /["\\\p{Cc}\p{Cs}]/u;

/** Whether every visibility store can compare a value with this text. */
export const isPortable = (text: string): boolean => !UNPORTABLE.test(text);

/** A string in a query. For text that a user chose, use `mayEqual` or `mayStartWith`. */
export function literal(text: string): string {
  return `'${text.replace(/['\\]/g, '\\$&')}'`;
}

/** A condition that holds for each row whose field starts with `text`. It may hold for others too: check each row. */
export function mayStartWith(field: string, text: string): string {
  const [start] = text.split(UNPORTABLE, 1);
  return start ? `${field} STARTS_WITH ${literal(start)}` : `${field} IS NOT NULL`;
}

/** A condition that holds for each row whose field is one of `texts`. It may hold for others too: check each row. */
export function mayEqual(field: string, ...texts: string[]): string {
  const exact = texts.filter(isPortable).map(literal);
  const loose = new Set(texts.filter((text) => !isPortable(text)).map((text) => mayStartWith(field, text)));
  return `(${[...(exact.length > 0 ? [`${field} IN (${exact.join(', ')})`] : []), ...loose].join(' OR ')})`;
}

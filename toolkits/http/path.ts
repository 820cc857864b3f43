// Path templates. Only the config gives a path its shape; a value fills one segment, or is refused.
import { Refused } from '../../contract/errors.js';
import { choices } from '../../contract/common/suggest.js';
import { excerpt } from '../../contract/common/text.js';

const PLACEHOLDER = /\{([\w.-]+)\}/g;
/** A URL resolves `.` and `..` however they are encoded, and an empty one would address the collection. */
const INVALID_SEGMENT = /^(\.|%2e){0,2}$/i;

export function placeholders(template: string): string[] {
  return [...template.matchAll(PLACEHOLDER)].map(([, name = '']) => name);
}

export const rootOf = (placeholder: string): string => placeholder.replace(/\..*/, '');

export function templateFault(template: string, roots: string[]): string | undefined {
  if (!/^\/[^{}?#\\\s]*$/.test(template.replace(PLACEHOLDER, 'x')))
    return 'expected a path such as "/tickets/{args.id}"; put a query in `query`';
  const unknown = placeholders(template).find((name) => !roots.includes(rootOf(name)));
  return unknown && `{${unknown}} must start with ${choices(roots)}`;
}

function valueAt(context: object, placeholder: string): string {
  let value: unknown = context;
  for (const field of placeholder.split('.')) {
    const has = typeof value === 'object' && value !== null && Object.hasOwn(value, field);
    value = has ? Reflect.get(value as object, field) : undefined;
  }
  if (typeof value === 'number' || (typeof value === 'string' && value !== '' && !/\p{Cs}/u.test(value)))
    return encodeURIComponent(value);
  throw new Refused(`the path needs text or a number for {${placeholder}}, not ${excerpt(value, 60)}`);
}

/** Placeholders under the roots in `later` are not known yet, and stay as they are. */
export function fillPath(template: string, context: object, later: string[] = []): string {
  const fill = (segment: string): string => {
    const filled = segment.replace(PLACEHOLDER, (whole, name: string) =>
      later.includes(rootOf(name)) ? whole : valueAt(context, name),
    );
    if (filled !== segment && INVALID_SEGMENT.test(filled))
      throw new Refused(`${segment} is ${excerpt(filled)}, which cannot be a segment of a path`);
    return filled;
  };
  return template.split('/').map(fill).join('/');
}

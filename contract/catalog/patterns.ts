// The patterns of a scope. None becomes a regular expression, so no name can make a match slow.

/** `*` stands for any run of characters, and everything else for itself. */
export function matches(pattern: string, name: string): boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return name === first;
  let end = first.length;
  for (const part of middle) {
    const at = name.indexOf(part, end);
    if (at === -1) return false;
    end = at + part.length;
  }
  return name.startsWith(first) && name.endsWith(last) && end <= name.length - last.length;
}

function segmentsOf(resource: string): string[] {
  const segments = resource.split('/');
  while (segments.length > 1 && segments.at(-1) === '') segments.pop();
  return segments;
}

const ESCAPED = /%(?:25)*(2e|2f|5c|[01][\da-f])/gi;
const DOT_SEGMENT = /(^|[/\\:])\.{1,2} *($|[/\\;?#])/;

/** Whether it has a `.` or `..` segment in a spelling that a file system or a server may follow. */
export function hasDotSegment(resource: string): boolean {
  const plain = resource
    .normalize('NFKC')
    .replace(ESCAPED, (_escape, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  // URL parsers drop tabs and line breaks, and C ends a path at a NUL.
  return ['', '/'].some((instead) => DOT_SEGMENT.test(plain.replace(/\p{Cc}/gu, instead)));
}

/** `*` stays within one segment, and a pattern covers what lies beneath its match, as a resource does. */
export function coversResource(pattern: string, resource: string): boolean {
  const [wanted, given] = [segmentsOf(pattern), segmentsOf(resource)];
  const fits = (part: string, index: number): boolean => matches(part, given[index] ?? '');
  return wanted.length <= given.length && wanted.every(fits) && !hasDotSegment(resource);
}

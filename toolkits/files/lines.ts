// Finding and replacing text, whatever ends its lines.

export type Span = [start: number, end: number];

/** What lines are counted by. A lone CR counts only in a file with no LF, such as Excel's "CSV (Macintosh)". */
export const separatorOf = (text: string): '\n' | '\r' => (!text.includes('\n') && text.includes('\r') ? '\r' : '\n');

/** Where `wanted` starts and ends in `text`, overlaps too. Its line ends match whichever the text has. */
export function occurrences(text: string, wanted: string): Span[] {
  const [plain, needle] = [text.replaceAll('\r\n', '\n'), wanted.replace(/\r?\n/g, separatorOf(text))];
  const walker = (): ((index: number) => number) => {
    let [inPlain, inText] = [0, 0];
    return (index) => {
      for (; inPlain < index; inPlain++) inText += text.startsWith('\r\n', inText) ? 2 : 1;
      return inText;
    };
  };
  const [start, end] = [walker(), walker()];
  const found: Span[] = [];
  for (let at = plain.indexOf(needle); at !== -1; at = plain.indexOf(needle, at + 1))
    found.push([start(at), end(at + needle.length)]);
  return found;
}

export interface Replacement {
  span: Span;
  text: string;
}

/** Each takes the line end of the line that it starts in. A span that overlaps the one before is passed over. */
export function replacements(text: string, spans: Span[], newText: string): Replacement[] {
  const [lines, separator, lastEnd] = [newText.split(/\r?\n/), separatorOf(text), text.lastIndexOf('\n')];
  const found: Replacement[] = [];
  let [done, lineEnd] = [0, -1];
  for (const [start, end] of spans) {
    if (start < done) continue;
    if (lineEnd < start) lineEnd = start > lastEnd ? lastEnd : text.indexOf('\n', start);
    found.push({ span: [start, end], text: lines.join(text[lineEnd - 1] === '\r' ? '\r\n' : separator) });
    done = end;
  }
  return found;
}

export function replaced(text: string, changes: Replacement[]): string {
  const parts = changes.map((change, index) => text.slice(changes[index - 1]?.span[1], change.span[0]) + change.text);
  return parts.join('') + text.slice(changes.at(-1)?.span[1]);
}

/**
 * `text` with the line ends of `old`. Text with a CR of its own has chosen them, and stays as it is. Where `old` mixes
 * them, as a spreadsheet does for a line break in a cell, a line that is still there keeps its own.
 */
export function withLineEndsOf(old: string, text: string): string {
  if (text.includes('\r') || !old.includes('\r')) return text;
  if (separatorOf(old) === '\r') return text.replaceAll('\n', '\r');
  const oldLines = old.split('\n').slice(0, -1);
  const withReturn = oldLines.filter((line) => line.endsWith('\r')).length;
  if (withReturn === oldLines.length) return text.replaceAll('\n', '\r\n');
  const ends = new Map<string, string[]>();
  for (const line of oldLines.toReversed()) {
    const [body, end] = line.endsWith('\r') ? [line.slice(0, -1), '\r\n'] : [line, '\n'];
    if (!ends.get(body)?.push(end)) ends.set(body, [end]);
  }
  const usual = withReturn * 2 >= oldLines.length ? '\r\n' : '\n';
  const lines = text.split('\n');
  return lines
    .map((line, index) => (index === lines.length - 1 ? line : line + (ends.get(line)?.pop() ?? usual)))
    .join('');
}

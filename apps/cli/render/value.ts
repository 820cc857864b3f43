import { isStored } from '../../../contract/blobs.js';
import type { Json } from '../../../contract/common/json.js';
import { formatBytes } from '../../../contract/limits.js';
import { clip, oneLine, plural } from '../../../contract/common/text.js';
import { dim, yellow } from './style.js';

const VALUE_LINES = 60;
const VALUE_LINE_LENGTH = 2000;

/** A value for a person. It says what is left out, and marks text so that it cannot look like takeback's own output. */
export function valueLines(value: Json | undefined, whole = false): string[] {
  if (value === undefined) return [];
  if (whole || !isStored(value)) return textLines(value, whole);
  if (value.$value === null) return textLines(value.preview, false);
  const note = `only a preview of ${formatBytes(value.bytes)}: \`show --whole\` reads all of it from the blob store`;
  return [...textLines(value.preview, false), yellow(note)];
}

export function isTruncated(value: Json | undefined): boolean {
  return isStored(value) || valueLines(value).at(-1) !== valueLines(value, true).at(-1);
}

function textLines(value: Json, whole: boolean): string[] {
  const compact = JSON.stringify(value);
  const isText = typeof value === 'string';
  const lines = (isText ? value : compact.length <= 72 ? compact : JSON.stringify(value, null, 2)).split('\n');
  if (whole) return lines.map((line) => (isText ? dim('│ ') : '') + oneLine(line));
  const shown = lines.slice(0, VALUE_LINES);
  const hidden = lines.join('').length - shown.map((line) => line.slice(0, VALUE_LINE_LENGTH)).join('').length;
  return [
    ...shown.map((line) => (isText ? dim('│ ') : '') + oneLine(clip(line, VALUE_LINE_LENGTH + 1))),
    ...(hidden > 0 ? [yellow(`${plural(hidden, 'more character')} not shown: \`show --json\` has all of it`)] : []),
  ];
}

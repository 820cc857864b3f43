import { readFileSync } from 'node:fs';
import { decodeText } from '../../contract/common/charset.js';

/** The text of a file saved as UTF-8 or UTF-16, without its byte-order mark. */
export const readTextFile = (file: string): string => decodeText(readFileSync(file), 'utf-8').text;

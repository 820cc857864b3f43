// One mailbox as people write it: `ana@example.com`, or `Silva, Ana <ana@example.com>`.
import { domainToASCII } from 'node:url';
import { z } from 'zod';
import { oneLine } from '../../contract/common/text.js';

/** nodemailer is given the two parts, since it would read a comma in one string as the end of an address. */
export interface Mailbox {
  name: string;
  /** With an international domain in its `xn--` form, in which it cannot look like another. */
  address: string;
}

const NAMED = /^(?<name>.*)<(?<address>[^<>]*)>$/;
const ATOM = "[\\p{L}\\p{M}\\p{N}!#$%&'*+/=?^_`{|}~-]+";
const LABEL = String.raw`[\p{L}\p{M}\p{N}_-]+`;
const ADDRESS = new RegExp(`^(?<local>${ATOM}(\\.${ATOM})*)@(?<domain>${LABEL}(\\.${LABEL})*)$`, 'u');
const ADDRESS_LENGTH = 254;

/** Arabic and Hebrew text holds these. Unlike an override, they cannot reverse the letters of a word. */
const DIRECTION_MARKS = /[\u061c\u200e\u200f]/g;

export function isOneLine(text: string): boolean {
  const rest = text.replace(DIRECTION_MARKS, '');
  return oneLine(rest) === rest;
}

/** A mail reader would decode it, and show what the approver never saw. */
export const hasEncodedWord = (text: string): boolean => /=\?.*\?=/.test(text);

function unquote(name: string): string {
  return /^"(?:[^"\\]|\\.)*"$/.test(name) ? name.slice(1, -1).replace(/\\(.)/g, '$1') : name;
}

/** Nothing, if the text is not one mailbox. */
export function readMailbox(text: string): Mailbox | undefined {
  const { name = '', address = text } = NAMED.exec(text.trim())?.groups ?? {};
  const { local, domain } = ADDRESS.exec(address.trim())?.groups ?? {};
  if (!local || !domain || !isOneLine(text) || address.length > ADDRESS_LENGTH) return undefined;
  const ascii = /^[\w.-]+$/.test(domain) ? domain : domainToASCII(domain);
  return ascii ? { name: unquote(name.trim()), address: `${local}@${ascii}` } : undefined;
}

/** For text that has been checked. */
export const mailboxOf = (text: string): Mailbox => readMailbox(text) as Mailbox;

function recipientFault(text: string): string | undefined {
  const mailbox = readMailbox(text);
  if (!mailbox || !/@.+\.[a-z][a-z\d-]+$/i.test(mailbox.address))
    return 'expected one address, such as "ana@example.com" or "Ana Silva <ana@example.com>"';
  if (hasEncodedWord(text)) return 'must be plain text, with no encoded word (=?…?=)';
  // Either it is a list, of which only the last would get the message, or the name looks like the recipient.
  const holdsAnother = /[@<>]/.test(mailbox.name) && readMailbox(mailbox.name)?.address !== mailbox.address;
  return holdsAnother ? 'the name holds another address; give each recipient as its own item of the list' : undefined;
}

export const recipient = z
  .string()
  .max(500, { abort: true })
  .superRefine((text, context) => {
    const message = recipientFault(text);
    if (message) context.addIssue({ code: 'custom', message });
  })
  .describe('One address: "ana@example.com", or "Ana Silva <ana@example.com>"');

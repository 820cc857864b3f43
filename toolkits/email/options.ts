import { z } from 'zod';
import { isObject } from '../../contract/common/json.js';
import type { Tool } from '../../contract/tool.js';
import { supplied } from '../shared/options.js';
import { readMailbox } from './address.js';
import type { DraftStore } from './draft.js';
import type { Smtp } from './smtp.js';

const OWN = ['name', 'input', 'output', 'run', 'undo', 'snapshot', 'same', 'idempotency'] as const;
/** A pool resends by itself when a connection closes, and the others answer differently from SMTP. */
const NOT_PLAIN = ['pool', 'lmtp', 'sendmail', 'SES', 'jsonTransport', 'streamTransport', 'send'];

type Overlay = Partial<Omit<Tool, (typeof OWN)[number]>>;

export interface EmailOptions {
  /** The prefix of the tools' names. The default is `mail`. */
  name?: string;
  smtp: Smtp;
  /** The sender of every message, such as `Shop <shop@example.com>`. */
  from: string;
  /** A folder, or a store of your own. Every worker must see the same drafts. */
  drafts: string | DraftStore;
  /** Fields of the tool contract, laid over each tool. */
  tools?: { draft?: Overlay; read_draft?: Overlay; send?: Overlay };
}

function isPlainSmtp(smtp: unknown): boolean {
  if (isObject(smtp)) return !NOT_PLAIN.some((option) => smtp[option]) && (!smtp.url || isPlainSmtp(smtp.url));
  if (typeof smtp !== 'string' || !/^smtps?:\/\//.test(smtp) || !URL.canParse(smtp)) return false;
  return isPlainSmtp(Object.fromEntries(new URL(smtp).searchParams));
}

const isStore = (store: unknown): boolean =>
  isObject(store) && ['get', 'set', 'delete'].every((method) => typeof store[method] === 'function');

const overlay = z.looseObject(Object.fromEntries(OWN.map((field) => [field, supplied]))).optional();

export const optionsSchema = z.strictObject({
  name: z.string().min(1).optional(),
  smtp: z.custom(isPlainSmtp, "expected an smtp:// or smtps:// URL, or nodemailer's options for SMTP without a pool"),
  from: z.string().max(300).refine(readMailbox, 'expected one address, such as "Shop <shop@example.com>"'),
  drafts: z.custom(
    (drafts) => (typeof drafts === 'string' ? drafts !== '' : isStore(drafts)),
    'expected a folder, or a store with get, set and delete',
  ),
  tools: z.strictObject({ draft: overlay, read_draft: overlay, send: overlay }).optional(),
});

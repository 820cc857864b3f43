// A draft, and where drafts are kept.
import { randomUUID } from 'node:crypto';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { messageOf, Refused, Unavailable } from '../../contract/errors.js';
import { isObject, jsonBytes, sameJson } from '../../contract/common/json.js';
import { formatBytes, LIMITS } from '../../contract/limits.js';
import { readTextFile } from '../../platform/project/text-file.js';
import { clip, fewOf, oneLine } from '../../contract/common/text.js';
import type { HookContext } from '../../contract/tool.js';
import { hasEncodedWord, isOneLine, mailboxOf, recipient } from './address.js';

/** The approver must be shown all of it, so it has to fit in the ledger, beside the sender. */
const MAX_BYTES = LIMITS.ledgerValueBytes - 1024;

const addresses = z.array(recipient).max(100);

/** Only strings: nodemailer would take an object as a file or a URL to read. */
export const draftSchema = z
  .strictObject({
    to: addresses.min(1),
    cc: addresses.optional(),
    bcc: addresses.optional(),
    replyTo: recipient.optional(),
    subject: z
      .string()
      .max(500)
      .refine(isOneLine, 'must be one line, with no control characters')
      .refine((subject) => !hasEncodedWord(subject), 'must be plain text, with no encoded word (=?…?=)'),
    text: z.string(),
    html: z.string().optional(),
  })
  .refine((draft) => jsonBytes(draft) <= MAX_BYTES, `a draft may be at most ${formatBytes(MAX_BYTES)}`);

export type Draft = z.output<typeof draftSchema>;

export const draftId = z
  .string()
  .regex(/^[\w-]{1,64}$/)
  .describe('The id that drafting returned');

export interface DraftStore {
  /** The draft, or nothing if there is none. */
  get(id: string, context: HookContext): unknown;
  set(id: string, draft: Draft, context: HookContext): unknown;
  /** Deleting a draft that is not there is no error. */
  delete(id: string, context: HookContext): unknown;
}

/** One JSON file a draft, which a person may edit. */
export function folderStore(folder: string): DraftStore {
  const root = resolve(folder);
  const fileOf = (id: string): string => join(root, `${id}.json`);
  return {
    get(id) {
      try {
        return JSON.parse(readTextFile(fileOf(id))) as unknown;
      } catch (error) {
        if (isObject(error) && error.code === 'ENOENT') return undefined;
        throw error instanceof SyntaxError ? new Refused(`${fileOf(id)} is not valid JSON: ${error.message}`) : error;
      }
    },
    async set(id, draft, { signal }) {
      const partial = join(root, `.${randomUUID()}.tmp`);
      try {
        await mkdir(root, { recursive: true });
        await writeFile(partial, `${JSON.stringify(draft, null, 2)}\n`, { mode: 0o600, flush: true, signal });
        signal.throwIfAborted();
        await rename(partial, fileOf(id));
      } catch (error) {
        await rm(partial, { force: true }).catch(() => undefined);
        throw new Unavailable(`the draft could not be saved: ${messageOf(error)}`);
      }
    },
    delete: (id) => rm(fileOf(id), { force: true }),
  };
}

/** A stored draft may have been edited, so it is checked as an agent's arguments are. */
export async function readDraft(store: DraftStore, id: string, context: HookContext): Promise<Draft> {
  const stored = await store.get(id, context);
  if (stored == null) throw new Refused(`there is no draft ${id}`);
  const { data, error } = draftSchema.safeParse(stored);
  if (error) throw new Refused(`the draft ${id} is not valid: ${oneLine(z.prettifyError(error))}`);
  return data;
}

const recipientsOf = ({ to, cc = [], bcc = [] }: Draft): string[] => [...to, ...cc, ...bcc];

const envelopeOf = (draft: Draft): string[] => recipientsOf(draft).map((each) => mailboxOf(each).address);

/** What an approver sees. Where a name or an international domain could mislead, it adds the bare addresses. */
export function previewOf(from: string, draft: Draft): Draft & { from: string; deliveredTo?: string[] } {
  const deliveredTo = envelopeOf(draft);
  return { from, ...draft, ...(!sameJson(deliveredTo, recipientsOf(draft)) && { deliveredTo }) };
}

/** `"Your receipt" to ana@example.com and 2 more`. */
export function headline(draft: Draft): string {
  const [first = '', ...others] = envelopeOf(draft);
  return `"${clip(draft.subject, 60)}" to ${clip(first, 80)}${others.length > 0 ? ` and ${others.length} more` : ''}`;
}

/** `"Your receipt" to bo@example.com, but not to ana@example.com (450 greylisted)`. */
export function headlineOfSent(
  draft: Draft,
  { accepted, rejected }: { accepted: string[]; rejected: { address: string; reason: string }[] },
): string {
  if (rejected.length === 0) return headline(draft);
  const refused = rejected.map(({ address, reason }) => `${clip(address, 80)} (${clip(oneLine(reason), 40)})`);
  const [first = '', ...others] = accepted;
  const reached = others.length > 1 ? `${clip(first, 80)} and ${others.length} more` : fewOf(accepted);
  return `"${clip(draft.subject, 40)}" to ${reached}, but not to ${fewOf(refused)}`;
}

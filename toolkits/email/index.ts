import { resolve } from 'node:path';
import { z } from 'zod';
import { defineTool } from '../../contract/tool.js';
import { declared, type Taking } from '../../contract/typed/toolkit.js';
import { checkOptions } from '../shared/options.js';
import { withTarget, smtpTarget } from '../shared/targets.js';
import {
  type Draft,
  draftId,
  draftSchema,
  folderStore,
  headline,
  headlineOfSent,
  previewOf,
  readDraft,
} from './draft.js';
import { type EmailOptions, optionsSchema } from './options.js';
import { deliver, loadDriver, type Sent } from './smtp.js';

export type { Draft, DraftStore } from './draft.js';
export type { EmailOptions } from './options.js';
export type { Sent } from './smtp.js';

type EmailTool<Name extends string> =
  | Taking<`${Name}.draft`, Draft, { id: string }>
  | Taking<`${Name}.read_draft`, { id: string }, Draft>
  | Taking<`${Name}.send`, { id: string }, Sent>;

/** Tools to draft an email, which can be undone, and to send a draft, which waits for an approval. */
export function email<Name extends string = 'mail'>(
  options: EmailOptions & { name?: Name },
): EmailTool<NoInfer<Name>>[] {
  checkOptions('email()', optionsSchema, options);
  const { name = 'mail', smtp, from, drafts, tools = {} } = options;
  const store = typeof drafts === 'string' ? folderStore(drafts) : drafts;
  const resources = (id: string): string[] => [`${name}.draft:${id}`];
  const input = z.object({ id: draftId });

  // A draft's id is its call's key, so a repeat writes the same draft, and one that is there is this call's own.
  const draft = defineTool({
    name: `${name}.draft`,
    description: `Save an email as a draft, and return its id. Nothing is sent until ${name}.send. It can be undone.`,
    input: draftSchema,
    output: input,
    reversibility: 'staged',
    idempotency: 'natural',
    resources: ({ key }) => resources(key),
    snapshot: async (call) => (await store.get(call.key, call)) ?? null,
    async run(call) {
      await store.set(call.key, call.args, call);
      call.wrote(call.args, { shown: typeof drafts === 'string' });
      return { id: call.key };
    },
    lookup: async (call) => ((await store.get(call.key, call)) ? { result: { id: call.key }, after: call.args } : null),
    async undo(call) {
      await store.delete(call.forwardKey, call);
    },
    describe: ({ args }) => `Draft the email ${headline(args)}`,
    describeUndo: ({ args }) => `Discard the draft ${headline(args)}`,
  });

  const read = defineTool({
    name: `${name}.read_draft`,
    description: 'Read a draft as it is now. A person may have edited it.',
    input,
    reversibility: 'read',
    resources: ({ args }) => resources(args.id),
    run: (call) => readDraft(store, call.args.id, call),
    describe: () => 'Read a draft email',
  });

  // The draft is the snapshot: what was previewed is what is sent, and an edit to it opens a new gate.
  const send = defineTool({
    name: `${name}.send`,
    description: `Send a draft made by ${name}.draft. It cannot be undone, so a person approves it first. The result lists any recipients that the server rejected.`,
    input,
    reversibility: 'irreversible',
    alternative: draft.name,
    resources: ({ args }) => resources(args.id),
    async snapshot(call) {
      // Asking for the result marks this read as blind: an unchanged draft is no evidence that it was not sent.
      void call.result;
      // A missing driver shows before anyone is asked to approve.
      await loadDriver();
      return readDraft(store, call.args.id, call);
    },
    run(call) {
      call.wrote(call.before);
      return deliver(smtp, from, call.before as Draft, call);
    },
    onError: () => undefined,
    preview: ({ before }) => previewOf(from, before),
    describe: ({ before }) => `Send the email ${headline(before)}`,
    describeResult: ({ before, result }) => `Send the email ${headlineOfSent(before, result)}`,
  });

  const target = typeof drafts === 'string' ? `${smtpTarget(smtp)} ${resolve(drafts)}` : smtpTarget(smtp);
  return declared(
    withTarget(target, [
      { ...draft, ...tools.draft },
      { ...read, ...tools.read_draft },
      { ...send, ...tools.send },
    ]),
  );
}

// Makes write_note undoable. publish_note has no entry, so it stays irreversible and waits for approval.
import { UpstreamError } from 'takeback/mcp';

/** @type {import('takeback/mcp').Contract} */
export const contract = (upstream) => {
  async function call(name, args, signal) {
    const answer = await upstream.call(name, args, { signal });
    if (answer.isError) throw new UpstreamError(answer);
    return answer.structuredContent;
  }
  return {
    write_note: {
      reversibility: 'compensable',
      idempotency: 'natural',
      resources: ({ args }) => [`note:${args.id}`],
      describe: ({ args }) => `Write the note ${args.id}`,
      describeUndo: ({ args }) => `Put the note ${args.id} back as it was`,
      snapshot: ({ args, signal }) => call('read_note', { id: args.id }, signal),
      undo: ({ args, before, signal }) => call('write_note', { id: args.id, text: before.text }, signal),
    },
  };
};

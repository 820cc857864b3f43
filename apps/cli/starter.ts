// The files that `init` writes.

/** TypeScript refuses `import.meta` in a CommonJS package, and an ES module has no `__dirname`. */
const config = (commonJs: boolean): string => `import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { appendFile, mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
${commonJs ? '' : "import { fileURLToPath } from 'node:url';\n"}import { defineConfig, defineTool, z } from 'takeback';

// These tools touch nothing outside this folder.
const notes = ${commonJs ? "join(__dirname, 'notes')" : "fileURLToPath(new URL('notes', import.meta.url))"};
const name = z.string().regex(/^\\w[\\w-]{0,80}\\.md$/, 'expected a file name such as todo.md');

async function read(file: string): Promise<Buffer | null> {
  try {
    return await readFile(join(notes, file));
  } catch (error) {
    if ((error as { code?: string }).code === 'ENOENT') return null;
    throw error;
  }
}

// A rename is atomic, so a crash leaves the old note or the new one, and never half of one.
async function write(file: string, content: Buffer): Promise<void> {
  const draft = join(notes, \`.\${randomUUID()}\`);
  await mkdir(notes, { recursive: true });
  await writeFile(draft, content);
  await rename(draft, join(notes, file));
}

// A snapshot is JSON, and is shown in a conflict. So it is the note's text, unless that would lose bytes.
type Saved = string | { base64: string };
const save = (content: Buffer): Saved =>
  isUtf8(content) ? content.toString() : { base64: content.toString('base64') };
const load = (saved: Saved): Buffer =>
  typeof saved === 'string' ? Buffer.from(saved) : Buffer.from(saved.base64, 'base64');

const readNote = defineTool({
  name: 'notes.read',
  description: 'Read a note',
  input: z.object({ name }),
  output: z.object({ text: z.string().nullable() }),
  reversibility: 'read',
  run: async ({ args }) => ({ text: (await read(args.name))?.toString() ?? null }),
  describe: ({ args }) => \`Read \${args.name}\`,
});

const writeNote = defineTool({
  name: 'notes.write',
  description: 'Create a note, or replace its text',
  input: z.object({ name, text: z.string() }),
  output: z.object({ name: z.string() }),
  reversibility: 'compensable',
  // Writing the same text twice is harmless, so a call that got no answer can be sent again.
  idempotency: 'natural',
  resources: ({ args }) => [\`note:\${args.name}\`],
  // With a snapshot, each undo is verified, and one that would overwrite someone else's edit is refused.
  snapshot: ({ args }) => read(args.name).then((content) => content && save(content)),
  async run({ args, wrote }) {
    const content = Buffer.from(args.text);
    await write(args.name, content);
    wrote(save(content));
    return { name: args.name };
  },
  undo: ({ args, before }) =>
    before === null ? rm(join(notes, args.name), { force: true }) : write(args.name, load(before)),
  describe: ({ args }) => \`Write \${args.name}\`,
  describeUndo: ({ args, before }) => (before === null ? \`Remove \${args.name}\` : \`Restore \${args.name}\`),
});

// This stands in for an email or a chat message: once someone has read it, there is no undo. So it waits at a gate.
const announce = defineTool({
  name: 'team.announce',
  description: 'Announce something to the team',
  input: z.object({ text: z.string() }),
  reversibility: 'irreversible',
  async run({ args }) {
    await mkdir(notes, { recursive: true });
    await appendFile(join(notes, 'announcements.log'), \`\${args.text}\\n\`);
  },
  describe: ({ args }) => \`Tell the team: \${args.text}\`,
});

export default defineConfig({ tools: [readNote, writeNote, announce] });
`;

const plan = `{
  "id": "first-notes",
  "agent": "notes-bot",
  "goal": "Start a to-do list, and link to it",
  "steps": [
    { "id": "todo", "tool": "notes.write", "args": { "name": "todo.md", "text": "- Try takeback undo\\n" } },
    {
      "id": "index",
      "tool": "notes.write",
      "args": { "name": "index.md", "text": { "$join": ["See ", { "$from": "todo.name" }, "\\n"] } }
    }
  ]
}
`;

const gatedPlan = `{
  "agent": "notes-bot",
  "goal": "Write the release notes, and announce them",
  "steps": [
    { "id": "notes", "tool": "notes.write", "args": { "name": "release.md", "text": "Version 2 is out.\\n" } },
    { "id": "announce", "tool": "team.announce", "args": { "text": "The release notes are ready." } }
  ]
}
`;

export const STARTER = { config, plan, gatedPlan };

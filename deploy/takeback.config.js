// The config of the worker in docker-compose.yml. Replace it with your own.
import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { defineConfig, defineTool, z } from 'takeback';

const file = (name) => join(process.env.NOTES_DIR ?? '.', `${name}.txt`);

const write = defineTool({
  name: 'notes.write',
  description: 'Write a note',
  input: z.object({ name: z.string().regex(/^[\w-]{1,64}$/), text: z.string() }),
  reversibility: 'compensable',
  idempotency: 'natural',
  settleWithin: '1s',
  resources: ({ args }) => [`note:${args.name}`],
  snapshot: ({ args }) =>
    readFile(file(args.name), 'utf8').catch((error) => {
      if (error.code === 'ENOENT') return null;
      throw error;
    }),
  run: ({ args }) => writeFile(file(args.name), args.text),
  undo: ({ args, before }) =>
    before === null ? rm(file(args.name), { force: true }) : writeFile(file(args.name), before),
});

const announce = defineTool({
  name: 'notes.announce',
  description: "Put a message in the worker's log",
  input: z.object({ text: z.string() }),
  reversibility: 'irreversible',
  run: ({ args, log }) => log.info({ text: args.text }, 'Announcement'),
});

// The image's own folder is read-only to the worker, so large values go on the volume.
export default defineConfig({ tools: [write, announce], blobs: join(process.env.NOTES_DIR ?? '.', '.blobs') });

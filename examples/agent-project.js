// Shared by the framework examples: a folder with one project in it, and the tools that act on it.
import { appendFileSync, mkdirSync, mkdtempSync, readdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineConfig, defineTool, z } from 'takeback';
import { workspace } from 'takeback/workspace';

const directory = mkdtempSync(join(tmpdir(), 'takeback-example-'));
const root = join(directory, 'projects');
mkdirSync(join(root, 'apollo'), { recursive: true });
writeFileSync(join(root, 'apollo', 'plan.md'), 'Go to the moon.\n');
writeFileSync(join(root, 'apollo', 'budget.csv'), 'rocket,100\n');
console.log(`Working in ${directory}`);

export const config = defineConfig({
  // The workers of two runs must not share a queue, since each has a folder of its own.
  taskQueue: directory.slice(directory.lastIndexOf('takeback-example-')),
  tools: [
    workspace({ root, cacheDir: join(directory, 'cache') }).deleteTree({ confirm: true }),
    defineTool({
      name: 'team.announce',
      description: 'Send an announcement to the whole team.',
      input: z.object({ text: z.string() }),
      reversibility: 'irreversible',
      describe: ({ args }) => `Announce "${args.text}"`,
      run: ({ args }) => appendFileSync(join(directory, 'announcements.txt'), `${args.text}\n`),
    }),
  ],
});

export function showFiles() {
  console.log(`Files: ${readdirSync(root, { recursive: true }).sort().join(', ') || 'none'}`);
}

/** What a scripted model says: the sentence of the result that it was given. */
export const sentenceOf = (result) => (typeof result === 'string' ? JSON.parse(result) : result).message;

/** Stands in for the application's own dialog. */
export function askUser(summary) {
  console.log(`Confirm: ${summary}? Yes.`);
  return true;
}

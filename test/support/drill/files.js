// Tools that work on real files in a fresh directory.
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineTool, z } from 'takeback';
import { onTestFinished } from 'vitest';

export function folder(files = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'takeback-drill-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  const at = (name) => join(directory, name);
  const read = (name) => (existsSync(at(name)) ? readFileSync(at(name), 'utf8') : null);
  const put = (name, text) => (text === null ? rmSync(at(name), { force: true }) : writeFileSync(at(name), text));
  for (const [name, text] of Object.entries(files)) put(name, text);
  const observe = () => Object.fromEntries(readdirSync(directory).map((name) => [name, read(name)]));
  const tool = (name, overrides) =>
    defineTool({
      name,
      input: z.object({ name: z.string() }),
      reversibility: 'compensable',
      idempotency: 'natural',
      settleWithin: '1h',
      retry: { initial: '10m' },
      snapshot: ({ args }) => read(args.name),
      run: ({ args }) => (put(args.name, 'new'), { name: args.name }),
      undo: ({ args, before }) => put(args.name, before),
      ...overrides,
    });
  return { directory, at, read, put, observe, tool };
}

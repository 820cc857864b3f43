import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { unique } from '../harness.js';
import { linesOf } from './warehouse.js';

/** A new warehouse's file and queue, and the fields of a tool that uses them. */
export function newStock() {
  const folder = mkdtempSync(join(tmpdir(), 'takeback-stock-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [file, taskQueue] = [join(folder, 'stock'), unique('warehouse')];
  return {
    file,
    taskQueue,
    fields: {
      name: 'stock.reserve',
      reversibility: 'compensable',
      taskQueue,
      activity: 'reserve',
      undoActivity: 'release',
    },
    world: () => linesOf(file).map((line) => line.split(' ', 2).join(' ')),
    held: () => linesOf(`${file}.held`),
  };
}

export const reserving = (...calls) => ({ steps: calls.map((args) => ({ tool: 'stock.reserve', args })) });

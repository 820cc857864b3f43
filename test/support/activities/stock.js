import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { operator } from 'takeback/operator';
import { expect, onTestFinished } from 'vitest';
import { unique } from '../harness.js';
import { linesOf, warehouseWorker } from './warehouse.js';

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

export async function warehouse(options) {
  const worker = await warehouseWorker(options);
  onTestFinished(() => worker.stop());
}

export async function thereAndBack(takeback, stock, sku) {
  const { id, status } = await (await takeback.start(reserving({ sku }))).wait();
  expect(status).toBe('completed');
  await operator(takeback).undo(id, { by: 'Ana' });
  expect((await takeback.get(id).wait()).status).toBe('undone');
  expect(stock.world()).toEqual([`reserve ${sku}`, `release ${sku}`]);
}

// Reads a file of recorded runs, one a line.
import { readFileSync } from 'node:fs';
import { z } from 'takeback';

const objectText = z.string().refine((text) => {
  try {
    return JSON.parse(text).constructor === Object;
  } catch {
    return false;
  }
}, 'expected the JSON text of an object');

const run = z.object({
  task: z.int(),
  trial: z.int(),
  solved: z.boolean(),
  calls: z.array(z.object({ callId: z.string(), tool: z.string(), arguments: objectText, result: z.string() })),
});

export function readRuns(path) {
  const lines = readFileSync(path, 'utf8').split('\n');
  const runs = lines.flatMap((line, index) => {
    try {
      return line.trim() ? [run.parse(JSON.parse(line.trim()))] : [];
    } catch (error) {
      const [issue] = error.issues ?? [];
      const fault = issue ? `${issue.path.join('.')}: ${issue.message}` : error.message;
      throw new Error(`${path}, line ${index + 1}: ${fault}`, { cause: error });
    }
  });
  if (!runs.some(({ calls }) => calls.length > 0)) throw new Error(`${path} holds no calls`);
  return runs;
}

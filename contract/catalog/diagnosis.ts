// How a toolkit adds its own checks to `takeback doctor`.
import type { Tool } from '../tool.js';

export interface Finding {
  name: string;
  state: 'ok' | 'warning' | 'failed' | 'skipped';
  detail: string;
  next?: string;
}

/** Only reads. The tools of one toolkit share one function. */
type Diagnosis = () => Promise<Finding[]>;

// A symbol is kept when a config copies a tool with `...`, and the config's schema ignores it.
const DIAGNOSIS = Symbol.for('takeback.diagnosis');

export function withDiagnosis(tools: Tool[], diagnosis: Diagnosis): Tool[] {
  return tools.map((tool) => ({ ...tool, [DIAGNOSIS]: diagnosis }));
}

export function diagnosesOf(tools: Tool[]): Diagnosis[] {
  return [...new Set(tools.flatMap((tool) => (tool as { [DIAGNOSIS]?: Diagnosis })[DIAGNOSIS] ?? []))];
}

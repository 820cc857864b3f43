import type { Takeback } from '../takeback.js';

export type Audit = object;

export function audit(_takeback: Takeback): Audit {
  return {};
}

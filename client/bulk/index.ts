import type { Decisions } from '../decisions.js';
import type { Takeback } from '../takeback.js';

export type Bulk = object;

export function bulk(_takeback: Takeback, _one: Decisions): Bulk {
  return {};
}

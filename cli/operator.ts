import { operator, type Operator } from '../client/operator.js';
import type { Takeback } from '../client/takeback.js';

export function operatorFor(takeback: Takeback, _options: { credential?: string }): Operator {
  return operator(takeback);
}

import { operator, type Operator } from '../../client/operator/index.js';
import type { Takeback } from '../../client/takeback.js';
import { credentialFile } from './usage/flags.js';

export function operatorFor(takeback: Takeback, options: { credential?: string }): Operator {
  return operator(takeback, { credential: credentialFile(options) });
}

// The server, as the commands that keep running announce it.
import type { Target } from '../../../platform/temporal/target.js';
import { oneLine } from '../../../contract/common/text.js';

export function serverLine({ address, namespace, source }: Target): string {
  return oneLine(`${address}, namespace ${namespace}${source === 'embedded' ? ' (embedded)' : ''}`);
}

export function serverJson({ address, namespace, uiUrl, source }: Target): object {
  return { address, namespace, uiUrl, embedded: source === 'embedded' };
}

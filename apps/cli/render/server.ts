// The server, as the commands that keep running announce it.
import type { Target } from '../../../platform/temporal/target.js';
import { oneLine } from '../../../contract/common/text.js';
import { linkRoot } from '../../../platform/project/console-address.js';
import { cyan } from './style.js';

export function serverLine({ address, namespace, source }: Target): string {
  return oneLine(`${address}, namespace ${namespace}${source === 'embedded' ? ' (embedded)' : ''}`);
}

export function uiLine(target: Target): string | undefined {
  const root = linkRoot(target);
  if (root === undefined || !target.home) return root && cyan(oneLine(root));
  return `${cyan(oneLine(`${root}/namespaces/${target.namespace}/workflows`))} while \`takeback console\` runs`;
}

export function serverJson(target: Target): object {
  const { address, namespace, source } = target;
  return { address, namespace, uiUrl: linkRoot(target), embedded: source === 'embedded' };
}

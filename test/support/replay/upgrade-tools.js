// The tools of the upgrade test, which an earlier release and today's both load.
import { toolsFor } from '../provider-tools.js';

export function upgradeTools(url) {
  const { tool } = toolsFor(url);
  const resources = ({ args }) => [args.name];
  return [
    tool('add', { resources }),
    tool('guarded', { resources, guards: { allowed: () => false } }),
    tool('once', { idempotency: 'none' }),
    tool('send', { reversibility: 'irreversible' }),
  ];
}

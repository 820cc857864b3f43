// What would keep an approved call from being made: a pause of its saga, or a switch on its tool or agent.
import { switchId, whyDisabled } from '../../../contract/protocol/switches.js';
import type { GateItem, Overview } from '../views.js';
import { type Label, sentence } from './words.js';

export interface Hold {
  label: Label;
  text: string;
}

/** From the last overview. Dialogs are drawn apart from the page, so it is not passed down. */
export const contained: Pick<Overview, 'paused' | 'disabled'> = { paused: [], disabled: [] };

export function holdsOf({
  id,
  kind,
  tool,
  agent,
  parents = [],
}: Pick<GateItem, 'id' | 'kind' | 'tool' | 'agent' | 'parents'>): Hold[] {
  // Neither stops an undo.
  if (kind === 'undo') return [];
  const switches = [switchId({ tool }), ...[agent ?? [], parents].flat().map((each) => switchId({ agent: each }))];
  const holds = contained.disabled
    .filter((off) => switches.includes(switchId(off)))
    .map((off): Hold => ({
      label: [off.tool === undefined ? 'Agent disabled' : 'Tool disabled', 'bad'],
      text: `${sentence(whyDisabled(off))}. If you approve, the call fails without being sent.`,
    }));
  const text = 'The saga is paused. If you approve, the call waits until it is resumed.';
  return contained.paused.some((saga) => saga.id === id) ? [...holds, { label: ['Paused', 'warn'], text }] : holds;
}

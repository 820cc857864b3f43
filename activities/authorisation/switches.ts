// A worker's view of the switches, never older than `SWITCH_LAG`.
import { type Disabled, SWITCH_LAG, type Switchable, switchId } from '../../contract/protocol/switches.js';
import type { Ports } from '../ports.js';

/** The switch that disables this agent or this tool, if any. It throws if Temporal cannot say. */
export type Switches = (call: { agent?: string; tool?: string }) => Promise<Disabled | undefined>;

export function cachedSwitches(ports: Ports): Switches {
  /** In the order that they were asked for. */
  const reads = new Map<string, { askedAt: number; answer: Promise<Disabled | undefined> }>();

  function read(target: Switchable): Promise<Disabled | undefined> {
    const now = ports.clock.monotonic();
    for (const [id, { askedAt }] of reads) {
      if (now - askedAt < SWITCH_LAG) break;
      reads.delete(id);
    }
    const id = switchId(target);
    const known = reads.get(id);
    if (known) return known.answer;
    const answer = ports.readSwitch(target);
    reads.set(id, { askedAt: now, answer });
    return answer;
  }

  return async ({ agent, tool }) => {
    const answers = await Promise.all([agent ? read({ agent }) : undefined, tool ? read({ tool }) : undefined]);
    return answers.find(Boolean);
  };
}

// A worker's view of the switches, never older than `SWITCH_LAG`.
import type { Client } from '@temporalio/client';
import { type Disabled, SWITCH_LAG, type Switchable, switchId } from '../contract/switches.js';
import { readSwitch } from '../platform/history/switches.js';

const READ_TIMEOUT = 5000;

/** The switch that bars this agent or this tool, if any. It throws if Temporal cannot say. */
export type Switches = (call: { agent?: string; tool?: string }) => Promise<Disabled | undefined>;

export function watchSwitches(client: Client): Switches {
  /** In the order that they were asked for. */
  const reads = new Map<string, { askedAt: number; answer: Promise<Disabled | undefined> }>();

  function read(target: Switchable): Promise<Disabled | undefined> {
    const now = performance.now();
    for (const [id, { askedAt }] of reads) {
      if (now - askedAt < SWITCH_LAG) break;
      reads.delete(id);
    }
    const id = switchId(target);
    const known = reads.get(id);
    if (known) return known.answer;
    const answer = client.withDeadline(Date.now() + READ_TIMEOUT, () => readSwitch(client, target));
    reads.set(id, { askedAt: now, answer });
    return answer;
  }

  return async ({ agent, tool }) => {
    const answers = await Promise.all([agent ? read({ agent }) : undefined, tool ? read({ tool }) : undefined]);
    return answers.find(Boolean);
  };
}

// The switches of a server: those that its project holds in files, if it is private, and those that Temporal holds.
import type { Client } from '@temporalio/client';
import { type Disabled, type Switchable, switchId } from '../../contract/protocol/switches.js';
import { projectKeyOf } from '../codec/codec.js';
import * as inTemporal from '../history/switches.js';
import { heldSwitch, heldSwitches } from '../project/switches.js';

export async function readSwitch(client: Client, target: Switchable): Promise<Disabled | undefined> {
  const project = projectKeyOf(client);
  return (project && heldSwitch(project.home, switchId(target))) ?? inTemporal.readSwitch(client, target);
}

export async function listSwitches(client: Client): Promise<Disabled[]> {
  const project = projectKeyOf(client);
  const all = [...(await inTemporal.listSwitches(client)), ...(project ? heldSwitches(project.home) : [])];
  return [...new Map(all.map((off) => [switchId(off), off])).values()];
}

// The files toolkit on a real directory, called through one live saga.
import * as fs from 'node:fs';
import { files } from 'takeback/files';
import { unique } from '../harness.js';
import { inMemory } from '../in-memory.js';
import { world } from './files-world.js';

/** `call` resolves to the call's result, or to `{ refused }` with the reason. */
export async function liveFiles() {
  const made = world();
  const { takeback } = await inMemory({ tools: files({ root: made.root }) });
  const live = await takeback.open(unique('chat'));
  async function call(verb, args) {
    const step = await live.call(`files.${verb}`, args);
    return step.state === 'confirmed' ? step.result : { refused: step.reason };
  }
  return { ...made, live, call, bytes: (path) => fs.readFileSync(made.at(path)) };
}

import { condition, defineSignal, setHandler } from '@temporalio/workflow';
import { RELEASE_SIGNAL } from '../contract/protocol/names.js';

/**
 * A resource is locked for as long as the workflow with its id is open. The lease is the workflow's own
 * execution timeout, so the server frees a dead holder's lock with no worker's help.
 */
export async function takebackLock({ holder }: { holder: string }): Promise<void> {
  let released = false;
  setHandler(defineSignal<[unknown]>(RELEASE_SIGNAL), (sender) => {
    released ||= sender === holder;
  });
  await condition(() => released);
}

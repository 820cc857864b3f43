import { condition, defineSignal, setHandler } from '@temporalio/workflow';
import { RELEASE_SIGNAL } from '../contract/protocol/names.js';

/**
 * The lock of release 0.1.0. Nothing starts one now, but one that was open at the upgrade must still be able to end.
 */
export async function takebackLock({ holder }: { holder: string }): Promise<void> {
  let released = false;
  setHandler(defineSignal<[unknown]>(RELEASE_SIGNAL), (sender) => {
    released ||= sender === holder;
  });
  await condition(() => released);
}

// A truncated secret can no longer be found, so secrets are removed before text is truncated.
import { AsyncLocalStorage } from 'node:async_hooks';
import { beforeClip } from '../common/text.js';

type Scrub = (text: string) => string;

const current = new AsyncLocalStorage<Scrub>();

/** Runs `task`, and applies `scrub` to each text that it clips, just before. */
export function scrubbingClips<T>(scrub: Scrub, task: () => T): T {
  beforeClip.scrub = (text) => current.getStore()?.(text) ?? text;
  const outer = current.getStore();
  return current.run(outer ? (text) => outer(scrub(text)) : scrub, task);
}

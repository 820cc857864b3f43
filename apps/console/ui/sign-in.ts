// Signing in. A link to a gate holds no token, so its place is kept while the person fetches one.
import { token } from './api.js';
import { storedSetting } from './stored-setting.js';

const wanted = storedSetting('wanted');

export const tokenIn = (link: string): string | undefined => /[#?&]token=([\w-]*)/.exec(link)?.[1];

export function rememberPlace(): void {
  if (location.hash.startsWith('#/')) wanted.set(location.hash);
}

export function forgetPlace(): void {
  wanted.set(undefined);
}

/** The token comes in the fragment, which a browser sends to no server. It leaves the address bar at once. */
export function takeTokenFromLink(): boolean {
  const given = tokenIn(location.hash);
  if (given === undefined) return false;
  token.set(given);
  const place = location.hash.replace(/([#?&])token=[\w-]*&?/, '$1').replace(/[?&]$/, '');
  history.replaceState(null, '', place.startsWith('#/') ? place : (wanted.get() ?? '#/inbox'));
  return true;
}

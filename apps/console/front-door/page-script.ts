// The script that the front door puts in the Temporal UI's page. It shares the token with the console's own page.
import { OUTCOME_HEADER } from './signals.js';

export const PAGE_SCRIPT = `'use strict';
(() => {
  const TOKEN = 'takeback.token';
  const OUTCOME = 'takeback.outcome';
  const LOCKED = 'This browser is not signed in. Open the link that takeback dev or takeback console printed, then reload this page.';

  // The token comes in the fragment, which a browser sends to no server. It leaves the address bar at once.
  function takeToken() {
    const given = /^#token=([\\w-]*)/.exec(location.hash);
    if (!given) return false;
    localStorage.setItem(TOKEN, given[1]);
    history.replaceState(null, '', location.pathname + location.search);
    return true;
  }
  takeToken();
  addEventListener('hashchange', () => takeToken() && location.reload());

  function showNote(text, label, onClick) {
    const shown = document.getElementById('takeback-note');
    // Each refused request shows the note. A button that is replaced during a click loses that click.
    if (shown?.firstChild.data === text) return;
    shown?.remove();
    const note = Object.assign(document.createElement('div'), { id: 'takeback-note', role: 'status' });
    const button = Object.assign(document.createElement('button'), { textContent: label, onclick: () => onClick(note) });
    note.style.cssText = 'position:fixed;z-index:99999;bottom:80px;left:16px;right:16px;margin:auto;max-width:44rem;display:flex;gap:16px;align-items:center;justify-content:space-between;padding:12px 16px;background:#121416;color:#fff;border:1px solid #fff;font:15px/1.4 system-ui;overflow-wrap:anywhere';
    button.style.cssText = 'flex:none;padding:6px 12px;border:1px solid #fff;background:none;color:inherit;cursor:pointer';
    note.append(text, button);
    document.body.append(note);
  }

  addEventListener('DOMContentLoaded', () => {
    const outcome = sessionStorage.getItem(OUTCOME);
    if (!outcome) return;
    const text = new TextDecoder().decode(Uint8Array.from(atob(outcome), (char) => char.charCodeAt(0)));
    showNote(text, 'Dismiss', (note) => {
      sessionStorage.removeItem(OUTCOME);
      note.remove();
    });
  });

  const plainFetch = window.fetch.bind(window);
  const never = new Promise(() => {});
  window.fetch = async (input, init) => {
    const url = new URL(input instanceof Request ? input.url : input, location.href);
    if (url.origin !== location.origin || !/^\\/(api\\/v1|codec)\\//.test(url.pathname)) return plainFetch(input, init);
    const request = new Request(input, init);
    request.headers.set('Authorization', 'Bearer ' + (localStorage.getItem(TOKEN) ?? ''));
    const response = await plainFetch(request);
    if (response.status === 401) {
      // The UI would go to a login page of its own, and lose this address.
      showNote(LOCKED, 'Reload', () => location.reload());
      return never;
    }
    const outcome = response.headers.get('${OUTCOME_HEADER}');
    if (!outcome) return response;
    // Opened again, the UI's dialog would list the old signals, and show the old data but send none.
    sessionStorage.setItem(OUTCOME, outcome);
    location.reload();
    return never;
  };
})();
`;

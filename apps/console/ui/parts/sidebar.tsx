import type { VNode } from 'preact';
import type { Overview } from '../../views.js';
import { token } from '../api.js';
import type { Live } from '../use-live.js';
import type { Label } from '../words.js';
import { showDialog } from './dialog.js';
import { Icon, type IconName } from './icon.js';
import { askName, declaredName } from './who.js';

const SHORTCUTS: [keys: string[], meaning: string][] = [
  [['1', '2', '3', '4'], 'Inbox, Stuck, Sagas, Containment'],
  [['J', 'K'], 'Next row, previous row'],
  [['X'], 'Select the row; with Shift, all rows'],
  [['A'], 'Approve the selection, or else the open request'],
  [['E'], 'Edit the open request, then approve it'],
  [['R'], 'Reject it; in Stuck, retry the group'],
  [['O'], 'Open the saga'],
  [['U'], 'On a saga, make a dry run of its undo'],
  [['C'], 'Clear closed rows'],
  [['/'], 'Filter; from there, Enter or ↓ goes to the rows'],
];

function showShortcuts(): void {
  void showDialog('Keyboard shortcuts', (close) => (
    <div class="stack">
      <dl class="facts shortcuts">
        {SHORTCUTS.map(([keys, meaning]) => (
          <div key={meaning}>
            <dt class="chips">
              {keys.map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
      <footer>
        <button onClick={close}>Close</button>
      </footer>
    </div>
  ));
}

function signOut(): void {
  token.set(undefined);
  declaredName.set(undefined);
  sessionStorage.clear();
  location.reload();
}

function healthOf({ data, problem }: Live<Overview>): Label {
  if (problem) return ['Not connected', 'bad'];
  if (!data) return ['Connecting', 'plain'];
  return data.unserved.length > 0 ? ['No worker', 'warn'] : ['Live', 'good'];
}

export function Sidebar({ page, overview }: { page: string; overview: Live<Overview> }): VNode {
  const { data } = overview;
  const links: [page: string, text: string, icon: IconName, count?: number][] = [
    ['inbox', 'Inbox', 'inbox', data?.gates.length],
    ['stuck', 'Stuck', 'alert', data?.stuck.length],
    ['sagas', 'Sagas', 'list'],
    ['containment', 'Containment', 'pause', data && data.paused.length + data.disabled.length],
  ];
  const [health, tone] = healthOf(overview);
  const name = declaredName.get();
  return (
    <header class="sidebar">
      <div class="brand">
        <img src="icon.svg" alt="" width="28" height="28" />
        <div>
          <strong>takeback</strong>
          <small class={`health ${tone}`}>
            <span class="meta">
              <span>{health}</span>
              {data && <span title="Temporal namespace">{data.namespace}</span>}
            </span>
          </small>
        </div>
      </div>
      <nav aria-label="Pages">
        {links.map(([to, text, icon, count], index) => (
          <a
            key={to}
            href={`#/${to}`}
            aria-keyshortcuts={String(index + 1)}
            aria-current={to === page ? 'page' : undefined}
          >
            <Icon name={icon} />
            <span>{text}</span>
            {count ? <span class={`count ${to}`}>{count}</span> : null}
          </a>
        ))}
      </nav>
      <div class="aside-links">
        <button class="link shortcuts" aria-keyshortcuts="?" onClick={showShortcuts}>
          Shortcuts
        </button>
        <button class="link" onClick={signOut}>
          Sign out
        </button>
      </div>
      {data?.signer === undefined ? (
        <button class="who" title="Change your name" onClick={() => void askName()}>
          <span class="disc plain">
            <Icon name="person" />
          </span>
          <span>
            <strong>{name ?? 'Set your name'}</strong>
            <small>Self-declared</small>
          </span>
        </button>
      ) : (
        <div class="who">
          <span class="disc good">
            <Icon name="lock" />
          </span>
          <span>
            <strong>{data.signer}</strong>
            <small>Signs decisions</small>
          </span>
        </div>
      )}
    </header>
  );
}

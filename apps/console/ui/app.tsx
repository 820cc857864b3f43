import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Overview } from '../views.js';
import { type Address, followHistory, useAddress } from './address.js';
import { changes, token } from './api.js';
import { contained } from './holds.js';
import { guardDoubleClicks, listenForShortcuts } from './keys.js';
import { Containment } from './pages/containment.js';
import { Inbox } from './pages/inbox.js';
import { Locked } from './pages/locked.js';
import { Saga } from './pages/saga.js';
import { Sagas } from './pages/sagas.js';
import { StuckPage } from './pages/stuck.js';
import { Note, titleOf, Waiting } from './parts/basics.js';
import { Reports } from './parts/reports.js';
import { Sidebar } from './parts/sidebar.js';
import { credential } from './parts/who.js';
import { keepTextPlain } from './plain-text.js';
import { keepScroll } from './scroll.js';
import { forgetPlace, takeTokenFromLink } from './sign-in.js';
import { type Live, useLive } from './use-live.js';

function Warnings({ data, problem }: Live<Overview>): VNode {
  return (
    <div class="warnings" role="alert">
      {data && problem && (
        <Note tone="bad">
          <strong>{titleOf(problem)}.</strong> What you see may be out of date. It tries again by itself.
        </Note>
      )}
      {data && !problem && data.unserved.length > 0 && (
        <Note tone="warn">
          <strong>No worker</strong> is polling <code>{data.unserved.join(', ')}</code>. You can read everything, but
          its sagas take no decision until you start <code>takeback worker</code>.
        </Note>
      )}
    </div>
  );
}

function Page({
  page,
  query: { id = '' },
  overview: { data, problem },
}: Address & { overview: Live<Overview> }): VNode {
  if (!data) return <Waiting problem={problem} />;
  if (page === 'saga') return <Saga key={id} id={id} />;
  if (page === 'sagas') return <Sagas />;
  if (page === 'stuck') return <StuckPage stuck={data.stuck} />;
  if (page === 'containment') return <Containment {...data} />;
  return <Inbox gates={data.gates} />;
}

function App(): VNode {
  const overview = useLive<Overview>('overview');
  const { page, query } = useAddress();
  const [, redraw] = useState(0);
  const { data, problem } = overview;
  credential.signer = data?.signer;
  if (data) Object.assign(contained, { paused: data.paused, disabled: data.disabled });

  useEffect(() => {
    const again = (): void => redraw((count) => count + 1);
    changes.addEventListener('redraw', again);
    // Ages and deadlines move on by themselves.
    const timer = setInterval(again, 15_000);
    return () => {
      changes.removeEventListener('redraw', again);
      clearInterval(timer);
    };
  }, []);
  useEffect(() => data && forgetPlace(), [data === undefined]);
  const waiting = data ? data.gates.length + data.stuck.length : 0;
  useEffect(() => void (document.title = waiting > 0 ? `(${waiting}) takeback` : 'takeback'), [waiting]);

  if (problem?.code === 'unauthorized') return <Locked onToken={start} />;
  return (
    <div class="shell">
      <Sidebar page={page === 'saga' ? 'sagas' : page} overview={overview} />
      <main tabIndex={-1}>
        <Page page={page} query={query} overview={overview} />
        <div class="notices">
          <Reports />
          <Warnings {...overview} />
        </div>
      </main>
    </div>
  );
}

function start(): void {
  render(token.get() ? <App key={token.get()} /> : <Locked onToken={start} />, document.getElementById('app')!);
}

keepTextPlain();
listenForShortcuts();
guardDoubleClicks();
takeTokenFromLink();
// A new link pasted into this tab changes only the fragment.
addEventListener('popstate', () => takeTokenFromLink() && start());
// The person has signed in or out in another tab.
addEventListener('storage', start);
followHistory();
keepScroll();
start();

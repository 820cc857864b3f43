import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Overview } from '../views.js';
import { changes, takeTokenFromLink, token } from './api.js';
import { listenForShortcuts } from './keys.js';
import { Containment } from './pages/containment.js';
import { Inbox } from './pages/inbox.js';
import { Saga } from './pages/saga.js';
import { Sagas } from './pages/sagas.js';
import { StuckPage } from './pages/stuck.js';
import { Empty, Note, titleOf, Waiting } from './parts/basics.js';
import { Sidebar } from './parts/sidebar.js';
import { credential } from './parts/who.js';
import { keepTextPlain } from './plain-text.js';
import { type Live, useLive } from './use-live.js';

function Locked(): VNode {
  return (
    <main class="locked">
      <Empty icon="lock" title="This console needs its token">
        Open the link that <code>takeback console</code> or <code>takeback dev</code> printed. Each start prints a new
        one.
      </Empty>
    </main>
  );
}

/** They overlay the page, so that no row moves when one appears. */
function Notices({ data, problem }: Live<Overview>): VNode {
  return (
    <div class="notices" role="alert">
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
  id,
  overview: { data, problem },
}: {
  page: string;
  id: string;
  overview: Live<Overview>;
}): VNode {
  if (!data) return <Waiting problem={problem} />;
  if (page === 'saga') return <Saga key={id} id={id} />;
  if (page === 'sagas') return <Sagas />;
  if (page === 'stuck') return <StuckPage stuck={data.stuck} />;
  if (page === 'containment') return <Containment {...data} />;
  return <Inbox gates={data.gates} />;
}

function App(): VNode {
  const overview = useLive<Overview>('overview');
  const [, redraw] = useState(0);
  const { data, problem } = overview;
  credential.signer = data?.signer;

  useEffect(() => {
    const again = (): void => redraw((count) => count + 1);
    addEventListener('hashchange', again);
    changes.addEventListener('name', again);
    // Ages and deadlines move on by themselves.
    setInterval(again, 15_000);
  }, []);
  const waiting = data ? data.gates.length + data.stuck.length : 0;
  useEffect(() => void (document.title = waiting > 0 ? `(${waiting}) takeback` : 'takeback'), [waiting]);

  if (problem?.code === 'unauthorized') return <Locked />;
  const [, page = 'inbox', query] = /^#\/(stuck|sagas|saga|containment)(?:\?(.*))?$/.exec(location.hash) ?? [];
  return (
    <div class="shell">
      <Sidebar page={page === 'saga' ? 'sagas' : page} overview={overview} />
      <main>
        <Page page={page} id={new URLSearchParams(query).get('id') ?? ''} overview={overview} />
        <Notices {...overview} />
      </main>
    </div>
  );
}

keepTextPlain();
listenForShortcuts();
takeTokenFromLink();
const start = (): void => render(token.get() ? <App key={token.get()} /> : <Locked />, document.getElementById('app')!);
// A new link pasted into this tab changes only the fragment.
addEventListener('hashchange', () => takeTokenFromLink() && start());
start();

// Each undo of an agent's work that the console runs or has run: its progress, and then its report.
import type { VNode } from 'preact';
import type { AgentUndo } from '../../containment-views.js';
import { hrefOf } from '../address.js';
import { post, problemOf } from '../api.js';
import { Badge, Note, SagaLink, When } from '../parts/basics.js';
import { report } from '../parts/reports.js';
import { sender } from '../parts/who.js';
import { useLive } from '../use-live.js';
import type { Label } from '../words.js';
import { Effects, windowText } from './containment-effects.js';

function labelOf({ report, failure, stopping }: AgentUndo): Label {
  if (failure !== undefined) return ['Failed', 'bad'];
  if (!report) return [stopping ? 'Stopping' : 'Under way', 'info'];
  return report.complete ? ['Complete', 'good'] : ['Not complete', 'warn'];
}

async function send(verb: 'stop' | 'dismiss', key: string): Promise<void> {
  const who = await sender();
  if (!who) return;
  await post(`agent-undos/${verb}`, { ...who, key }).catch((error: unknown) =>
    report({ tone: 'bad', title: `Failed to ${verb} the undo`, text: problemOf(error).message }),
  );
}

function Progress({ progress, stopping }: AgentUndo): VNode {
  const { undone = 0, left = 0, total = 0, id } = progress ?? {};
  return (
    <div role="status">
      {total > 0 ? <progress value={undone + left} max={total} /> : <progress />}
      <p class="meta">
        <strong>{progress ? `${undone} of ${total} undone` : "Stopping the agent's plans"}</strong>
        {left > 0 && <span>{left} left in place</span>}
        {id !== undefined && (
          <span>
            now <SagaLink id={id} />
          </span>
        )}
      </p>
      <p class="muted">
        {stopping ? 'Nothing more is asked for. An undo that has begun goes on.' : 'It goes on if you close this page.'}
      </p>
    </div>
  );
}

function Undo({ undo }: { undo: AgentUndo }): VNode {
  const { key, agent, since, until, by, startedAt, stopping, report, failure } = undo;
  const ended = report !== undefined || failure !== undefined;
  return (
    <section class="group" aria-label={`Undo of ${agent}`}>
      <header>
        <div>
          <h2>
            <span>Undo of {agent}</span>
            <Badge label={labelOf(undo)} />
          </h2>
          <p class="meta">
            <When at={startedAt} />
            {by && <span>by {by}</span>}
          </p>
        </div>
        {ended && <button onClick={() => void send('dismiss', key)}>Dismiss</button>}
      </header>
      <div class="account">
        <div>
          {report && <strong role="status">{report.message}</strong>}
          <p class="muted">
            What {agent} did {windowText(undo)}.
          </p>
        </div>
        {!ended && <Progress {...undo} />}
        {failure !== undefined && <Note tone="bad">{failure} Some of the work may have been undone.</Note>}
        {report && <Effects report={report} />}
        {!report?.complete && (
          <footer>
            {ended ? (
              <a class="button" href={hrefOf('containment', { agent, since, until })}>
                Preview what is left
              </a>
            ) : (
              <button disabled={stopping} onClick={() => void send('stop', key)}>
                Stop
              </button>
            )}
          </footer>
        )}
      </div>
    </section>
  );
}

export function Undos(): VNode {
  const { data = [] } = useLive<AgentUndo[]>('agent-undos', 1000);
  return (
    <>
      {data.map((undo) => (
        <Undo key={undo.key} undo={undo} />
      ))}
    </>
  );
}

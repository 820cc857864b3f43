// Chooses an agent and a window, previews what would be undone, and starts the undo.
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { AgentUndoReport } from '../../../../client/operator/bulk/agent/answers.js';
import { nearest } from '../../../../contract/common/suggest.js';
import { plural } from '../../../../contract/common/text.js';
import type { Disabled } from '../../../../contract/protocol/switches.js';
import type { AgentPreview } from '../../containment-views.js';
import { address, hrefOf, push, replace, useAddress } from '../address.js';
import { post, problemOf, read, withQuery } from '../api.js';
import { Note, Waiting } from '../parts/basics.js';
import { Field, Form } from '../parts/dialog.js';
import { NameInput } from '../parts/name-input.js';
import { type Span, TimeSpan } from '../parts/time-span.js';
import type { Live } from '../use-live.js';
import { Effects, windowText } from './containment-effects.js';
import { askAs, disable } from './containment-switches.js';

type Scope = Span & { agent?: string };

interface Known {
  agents: string[] | undefined;
  disabled: Disabled[];
}

const NO_SCOPE: Scope = { agent: undefined, since: undefined, until: undefined };
/** Leaves room in the ledger's reason for the words that name the window. */
const REASON_LENGTH = 500;

/** It is read once, so it cannot change while the person decides. */
function usePreview(scope: Scope): Live<AgentUndoReport> {
  const [state, setState] = useState<Live<AgentUndoReport>>({});
  useEffect(() => {
    let wanted = true;
    async function load(): Promise<void> {
      let report: AgentUndoReport | undefined;
      while (wanted && !report)
        ({ report } = JSON.parse(await read(withQuery('agent-undos/preview', scope))) as AgentPreview);
      setState({ data: report });
    }
    load().catch((error: unknown) => setState({ problem: problemOf(error) }));
    return () => void (wanted = false);
  }, []);
  return state;
}

function confirm(preview: AgentUndoReport): void {
  const { agent, since, until, undone, stopped, remaining } = preview;
  const plans = stopped.filter(({ step }) => step === undefined).length;
  void askAs(`Take back the work of ${agent}`, (who, close) => (
    <Form
      action="Take it back"
      danger
      onCancel={close}
      onSubmit={async ({ reason }) => {
        await post('agent-undos', { ...who, agent, since, until, reason });
        close();
        // The person may have gone elsewhere while the answer was on its way.
        if (address().page !== 'containment') return;
        replace(NO_SCOPE);
        document.querySelector('.containment')?.scrollTo(0, 0);
      }}
    >
      <p>
        This undoes <strong>{plural(undone.length, 'effect')}</strong>, the newest first
        {plans > 0 && `, and stops ${plural(plans, 'plan')}`}
        {stopped.length > plans && `, and drops ${plural(stopped.length - plans, 'waiting call')}`}.{' '}
        {remaining.length > 0 && <strong>{plural(remaining.length, 'effect')} will remain.</strong>}
      </p>
      <p>
        It covers all that the agent did {windowText(preview)}
        {!until && ', also what it has done after the preview'}.
      </p>
      <Field name="reason" label="Reason" most={REASON_LENGTH} />
    </Form>
  ));
}

function Preview({ scope, agents = [], disabled }: Known & { scope: Scope }): VNode {
  const { data, problem } = usePreview(scope);
  if (problem) return <Note tone="bad">{problem.message}</Note>;
  if (!data) return <Waiting />;
  const { agent, undone, stopped, remaining, message } = data;
  const found = undone.length + stopped.length + remaining.length > 0;
  const meant = found || agents.includes(agent) ? undefined : nearest(agent, agents);
  // The preview reads no provider, so an undo that it doubts may still work.
  const worthTrying = remaining.some(({ why, certain }) => why === 'put-back' || (why === 'residue' && !certain));
  return (
    <>
      <div>
        <strong>{message}</strong>
        <p class="muted">
          What {agent} did {windowText(data)}. Nothing has changed yet. A preview cannot predict a conflict.
        </p>
      </div>
      {found && !disabled.some((off) => off.agent === agent) && (
        <Note tone="warn">
          <strong>The agent can still act.</strong>{' '}
          <button class="link" onClick={() => disable('agent', agent)}>
            Disable it first
          </button>
        </Note>
      )}
      <Effects report={data} dryRun />
      <footer>
        <button onClick={() => push(NO_SCOPE)}>Close</button>
        {meant !== undefined && (
          <a class="button" href={hrefOf('containment', { ...scope, agent: meant })}>
            Preview {meant}
          </a>
        )}
        {(worthTrying || undone.length + stopped.length > 0) && (
          <button class="danger" onClick={() => confirm(data)}>
            Take back…
          </button>
        )}
      </footer>
    </>
  );
}

function ScopeForm(props: { scope: Scope; agents?: string[]; onSubmit: (scope: Scope) => void }): VNode {
  const [draft, setDraft] = useState({ ...props.scope, since: props.scope.since ?? '1h' } as Scope);
  return (
    <form
      class="finder"
      onSubmit={(event) => {
        event.preventDefault();
        props.onSubmit(draft);
      }}
    >
      <NameInput
        label="Agent"
        placeholder="The agent's name"
        required
        among={props.agents}
        value={draft.agent ?? ''}
        onChange={(agent) => setDraft({ ...draft, agent })}
      />
      <TimeSpan required since={draft.since} until={draft.until} onChange={(span) => setDraft({ ...draft, ...span })} />
      <button class="primary">Preview</button>
    </form>
  );
}

export function TakeBack(known: Known): VNode {
  const { agent, since, until } = useAddress().query;
  const scope = { agent, since, until };
  const key = withQuery('', scope);
  const [asked, setAsked] = useState(0);
  const section = useRef<HTMLElement>(null);
  // Reports above it may have pushed it out of sight.
  useEffect(() => void (agent && section.current?.scrollIntoView({ block: 'nearest' })), [key]);
  const preview = (next: Scope): void => (withQuery('', next) === key ? setAsked(asked + 1) : push(next));
  return (
    <section class="group" ref={section} aria-label="Take back an agent's work">
      <header>
        <div>
          <h2>Take back an agent's work</h2>
          <p class="meta">Across all its sagas. You see a preview first</p>
        </div>
      </header>
      <ScopeForm key={key} scope={scope} agents={known.agents} onSubmit={preview} />
      {agent && since && (
        <section class="account" aria-label="Preview" key={`${asked}${key}`}>
          <Preview scope={scope} {...known} />
        </section>
      )}
    </section>
  );
}

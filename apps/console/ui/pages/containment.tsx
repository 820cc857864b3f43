import type { ComponentChildren, VNode } from 'preact';
import type { Overview } from '../../views.js';
import { resume } from '../parts/actions.js';
import { Badge, sagaHref, When } from '../parts/basics.js';
import { PageHead } from '../parts/controls.js';
import { useNames } from '../parts/name-input.js';
import { disable, enable, isUnused, type SwitchKind } from './containment-switches.js';
import { TakeBack } from './containment-take-back.js';
import { Undos } from './containment-undos.js';

function Panel(props: {
  title: string;
  about: string;
  none: string;
  action?: ComponentChildren;
  rows: VNode[];
}): VNode {
  return (
    <section class="group" aria-label={props.title}>
      <header>
        <div>
          <h2>{props.title}</h2>
          <p class="meta">{props.about}</p>
        </div>
        {props.action}
      </header>
      {props.rows.length > 0 ? <ul>{props.rows}</ul> : <p class="none">{props.none}</p>}
    </section>
  );
}

export function Containment({ paused, disabled }: Pick<Overview, 'paused' | 'disabled'>): VNode {
  const names = useNames();
  const switchedOff = (kind: SwitchKind): VNode[] =>
    disabled
      .flatMap((each) => (each[kind] === undefined ? [] : [{ ...each, name: each[kind] }]))
      .map((each) => (
        <li key={each.name} class="row">
          <div class="row-main">
            <span class="row-title">{each.name}</span>
            <span class="row-meta">
              {names && isUnused(kind, each.name, names) && <Badge label={['In no recent saga', 'warn']} />}
              <span class="meta" title={each.reason}>
                <When at={each.since} />
                {each.by && <span>by {each.by}</span>}
                {each.reason && <span>{each.reason}</span>}
              </span>
            </span>
          </div>
          <button aria-label={`Enable ${each.name}`} onClick={() => enable(kind, each.name)}>
            Enable
          </button>
        </li>
      ));
  const pausedRows = paused.map(({ id, goal, paused: held }) => (
    <li key={id} class="row">
      <a class="row-main" href={sagaHref(id)}>
        <span class="row-title">{goal ?? id}</span>
        <span class="row-meta">
          <span class="meta">
            {goal && <span>{id}</span>}
            {held && <When at={held.since} />}
            {held?.by && <span>by {held.by}</span>}
            {held?.reason && <span>{held.reason}</span>}
          </span>
        </span>
      </a>
      <button aria-label={`Resume ${id}`} onClick={() => resume(id)}>
        Resume
      </button>
    </li>
  ));
  return (
    <div class="master">
      <PageHead title="Containment">Stop new calls, and take back what an agent did</PageHead>
      <div class="scroll groups containment">
        <Undos />
        <TakeBack agents={names?.agents} disabled={disabled} />
        <Panel
          title="Disabled agents"
          about="Their work can still be undone"
          none="No agent is disabled."
          action={<button onClick={() => disable('agent')}>Disable an agent</button>}
          rows={switchedOff('agent')}
        />
        <Panel
          title="Disabled tools"
          about="Their undos still run"
          none="No tool is disabled."
          action={<button onClick={() => disable('tool')}>Disable a tool</button>}
          rows={switchedOff('tool')}
        />
        <Panel title="Paused sagas" about="Pause one from its page" none="No saga is paused." rows={pausedRows} />
      </div>
    </div>
  );
}

// A person's decision on the timeline, with what it changed.
import type { ComponentChildren, VNode } from 'preact';
import { sameJson } from '../../../../contract/common/json.js';
import type { Decision, Ledger } from '../../../../contract/ledger/ledger.js';
import type { SagaDetails } from '../../repair-views.js';
import { DECIDED, type Tone } from '../words.js';
import { Badge, Clock } from './basics.js';
import { Diff } from './diff.js';
import { Icon, type IconName } from './icon.js';
import { correct } from './repair-dialogs.js';

export function Event(props: { icon: IconName; tone: Tone; at?: string; children: ComponentChildren }): VNode {
  return (
    <li class="event">
      <span class={`disc ${props.tone}`}>
        <Icon name={props.icon} />
      </span>
      <div>{props.children}</div>
      {props.at && <Clock at={props.at} />}
    </li>
  );
}

function headingOf({ action, as, corrects, edited, force }: Decision): string {
  if (corrects) return `Corrected from ${corrects} to ${as}`;
  if (edited) return 'Edited and approved';
  return [DECIDED[action], as && `as ${as}`, force && 'with force'].filter(Boolean).join(' ');
}

/** The arguments before and after one edit. */
function Edit({ ledger, decision }: { ledger: Ledger; decision: Decision }): VNode | null {
  const step = ledger.steps.find(({ id }) => id === decision.step);
  const index = step?.edits?.findIndex(({ gate }) => gate === decision.gate) ?? -1;
  const [edit, next] = [step?.edits?.[index], step?.edits?.[index + 1]];
  if (!step || !edit) return null;
  const edited = next?.replaced.args ?? step.args;
  return (
    <div class="section edit">
      <Diff
        from={edit.replaced.args}
        to={edited}
        names={[index === 0 ? 'as the agent asked' : 'before this edit', 'as edited']}
      />
      {sameJson(edit.replaced.args, edited) && (
        <small>No value that can be shown has changed. Secrets are masked.</small>
      )}
    </div>
  );
}

export function DecisionEvent({ view: { ledger, correctable }, index }: { view: SagaDetails; index: number }): VNode {
  const decision = ledger.decisions[index]!;
  const { as, by, signed, reason, gate, step, branch, turn, at } = decision;
  const next = as && ledger.decisions.slice(index + 1).find((later) => later.as && later.step === step);
  const wrong = as && !next && correctable.find((each) => each.step === step);
  return (
    <Event icon={by ? 'person' : 'clock'} tone="plain" at={at}>
      <strong>
        {headingOf(decision)} {by && 'by '}
        <span>{by}</span>
      </strong>
      <span class="chips">
        {by && <Badge label={signed ? ['Signed', 'good'] : ['Self-declared', 'plain']} />}
        {next?.corrects && <Badge label={['Corrected later', 'warn']} />}
        {gate && <span class="muted">Gate {gate}</span>}
        {step && <span class="muted">{step}</span>}
        {(turn ?? branch) && <span class="muted">{turn ?? branch}</span>}
        {wrong && (
          <button class="link" onClick={() => correct(ledger, wrong)}>
            Correct…
          </button>
        )}
      </span>
      {reason && <q>{reason}</q>}
      {decision.edited && <Edit ledger={ledger} decision={decision} />}
    </Event>
  );
}

// The events between two ledgers. They depend on nothing else, so every reader of a history finds the same ones.
import type { EventBody, UndoEvent } from '../../../contract/ledger/events.js';
import { hasEnded, type Ledger, type Step } from '../../../contract/ledger/ledger.js';
import type { RedoReply, UndoRequest } from '../../../contract/ledger/live.js';
import { isWithin } from '../../../contract/ledger/tree.js';
import { answerTo } from '../live/requests.js';
import { branchWithId } from '../tree/branches.js';
import { narrow } from '../tree/narrow.js';
import { gateEvent, stepEvent } from './steps.js';

interface Change {
  /** Absent at the saga's start. */
  old: Ledger | undefined;
  next: Ledger;
  /** `next` is what a new run has loaded. What it has and `old` lacks is back from the archive, and is not new. */
  isLoaded: boolean;
  /** The branch that the reader follows. It decides only which turn a step names. */
  reader: string | undefined;
}

/** In the order in which a page needs them: a step comes after its turn and its branch, and before the outcome of either. */
export function eventsBetween(change: Change): EventBody[] {
  const { old, next } = change;
  const steps = changedSteps(change);
  const branches = branchEvents(change, steps);
  const status: EventBody[] = old?.status === next.status ? [] : [{ type: 'saga', status: next.status }];
  const [first, last] = old ? [[], status] : [status, []];
  const gates = gateEvents(change);
  return [
    ...first,
    ...branches.begun,
    ...turnEvents(change),
    ...gates.closed,
    ...stepEvents(change, steps),
    ...gates.open,
    ...branches.changed,
    ...undoEvents(change),
    ...redoEvents(change),
    ...last,
  ];
}

const hasSameCourse = (old: Ledger | undefined, next: Ledger): boolean =>
  old !== undefined && old.stop === next.stop && hasEnded(old.status) === hasEnded(next.status);

type StepChange = [old: Step | undefined, next: Step];

/** Those that may look different. A part of a ledger that has not changed is the same object. */
function changedSteps({ old, next, isLoaded }: Change): StepChange[] {
  const held = [old, next].flatMap((each) => [each?.stuck?.step, ...(each?.gates ?? []).map(({ step }) => step)]);
  const isAffected = new Set(old?.gates === next.gates && old.stuck === next.stuck ? [] : held);
  const isCalm = hasSameCourse(old, next);
  let byId: Map<string, Step> | undefined;
  return next.steps.flatMap((step, index): StepChange[] => {
    if (step.live?.joined || (isCalm && step === old?.steps[index] && !isAffected.has(step.id))) return [];
    const inPlace = old?.steps[index];
    const was =
      inPlace?.id === step.id ? inPlace : (byId ??= new Map(old?.steps.map((each) => [each.id, each]))).get(step.id);
    return was || !isLoaded ? [[was, step]] : [];
  });
}

function stepEvents({ old, next, reader }: Change, steps: StepChange[]): EventBody[] {
  const turnsOf = branchWithId(next, reader)?.kind === 'child' ? reader : undefined;
  return steps.flatMap(([was, step]) => {
    const event = stepEvent(next, step, turnsOf);
    return old && was && JSON.stringify(stepEvent(old, was, turnsOf)) === JSON.stringify(event) ? [] : event;
  });
}

function gateEvents({ old, next }: Change): Record<'open' | 'closed', EventBody[]> {
  if (old?.gates === next.gates) return { open: [], closed: [] };
  const approvals = new Map(old?.gates.map((gate) => [gate.code, gate.approvals.length]));
  const codes = new Set(next.gates.map(({ code }) => code));
  const open = next.gates.filter((gate) => approvals.get(gate.code) !== gate.approvals.length);
  const closed = (old?.gates ?? []).filter(({ code }) => !codes.has(code));
  return { open: open.map((gate) => gateEvent(next, gate)), closed: closed.map((gate) => gateEvent(next, gate)) };
}

function turnEvents({ old, next, isLoaded }: Change): EventBody[] {
  if (isLoaded || old?.live?.turns === next.live?.turns) return [];
  const known = new Set(old?.live?.turns?.map(({ id }) => id));
  const begun = (next.live?.turns ?? []).filter(({ id }) => !known.has(id));
  return begun.map(({ id, title, branch }) => ({ type: 'turn', turn: id, title, branch }));
}

function branchEvents({ old, next, isLoaded }: Change, steps: StepChange[]): Record<'begun' | 'changed', EventBody[]> {
  const found: Record<'begun' | 'changed', EventBody[]> = { begun: [], changed: [] };
  const moved = [...new Set(steps.map(([, step]) => step.live?.branch))];
  const isCalm =
    hasSameCourse(old, next) &&
    old?.paused === next.paused &&
    (['undos', 'closing', 'branches'] as const).every((part) => old?.live?.[part] === next.live?.[part]);
  for (const { id, kind, title, parent, actor } of next.live?.branches ?? []) {
    if (isCalm && !moved.some((each) => isWithin(each, id))) continue;
    const [was, status] = [old && narrow(old, id)?.status, (narrow(next, id) as Ledger).status];
    if (was === status || (isLoaded && !was)) continue;
    found[was ? 'changed' : 'begun'].push({
      type: 'branch',
      branch: id,
      kind,
      title,
      parent,
      agent: actor?.agent,
      status,
    });
  }
  return found;
}

function undoEvents({ old, next }: Change): EventBody[] {
  if (old?.live?.undos === next.live?.undos) return [];
  const told = new Set(old?.live?.undos.filter(({ done }) => done).map(({ digest }) => digest));
  const ended = (next.live?.undos ?? []).filter(({ done, digest }) => done && !told.has(digest));
  // A branch's own unwind shows as its status.
  return ended.filter(({ asker }) => asker !== 'unwind').map(undoEvent);
}

function undoEvent({ reply, choice, branch }: UndoRequest): UndoEvent {
  const [undone, dropped] = [(reply?.undone.length ?? 0) + (reply?.unlisted ?? 0), choice?.withdrawn.length ?? 0];
  const status = undone + dropped === 0 ? 'not-undone' : reply?.kept.length ? 'partly-undone' : 'undone';
  return { type: 'undo', status, undone, dropped, branch };
}

function redoEvents({ old, next }: Change): EventBody[] {
  const redos = next.live?.redos ?? [];
  if (redos.length === 0) return [];
  const known = new Set(old?.live?.redos?.map(({ digest }) => digest));
  const unsettled = new Set(old?.steps.filter(({ live }) => !live?.settledAt).map(({ id }) => id));
  const statusIn = (ledger: Ledger | undefined, digest: string): RedoReply['status'] | undefined =>
    ledger && (answerTo(ledger, digest) as RedoReply | undefined)?.status;
  return redos.flatMap(({ digest, steps, plan, branch }): EventBody[] => {
    const itsPlan = old && branchWithId(old, plan);
    // A redo that has finished is not told again when its steps are undone.
    if (known.has(digest) && !steps.some((id) => unsettled.has(id)) && (!itsPlan || itsPlan.endedAt)) return [];
    const status = statusIn(next, digest);
    return status && status !== statusIn(old, digest) ? [{ type: 'redo', status, branch }] : [];
  });
}

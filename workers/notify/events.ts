// The notices that a saga calls for, and when each is due. The watcher and the delivery both use this.
import { parseDuration } from '../../contract/common/duration.js';
import { shortHash } from '../../contract/common/hash.js';
import { type Ledger, type SagaSummary, waitsForPerson } from '../../contract/ledger/ledger.js';
import type { NoticeSubject } from '../../contract/protocol/notice.js';
import type { Notify } from '../../contract/catalog/notify.js';
import { summarize } from '../../contract/ledger/summary.js';

export interface SagaEvent {
  /** The same on every worker. */
  id: string;
  saga: string;
  subject: NoticeSubject;
  /** `undefined` stands for a tool that has none. */
  owners: (string | undefined)[];
  dueAt: number;
  endsAt: number;
}

export const warningOf = ({ warnBefore }: Notify): number => parseDuration(warnBefore) ?? 3_600_000;

/** The start time is in it because a saga's id can be used again once retention has deleted it. */
function event(
  { id: saga, startedAt }: { id: string; startedAt: string },
  subject: NoticeSubject,
  identity: unknown[],
  { owners, dueAt = 0, endsAt = Infinity }: Pick<SagaEvent, 'owners'> & Partial<SagaEvent>,
): SagaEvent {
  const hash = shortHash(JSON.stringify([saga, startedAt, subject.type, ...identity]));
  return { id: `takeback-notify-${hash}`, saga, subject, owners, dueAt, endsAt };
}

/** Gates and stuck steps. A `confirm` gate is the end user's, and the host application asks them. */
export function eventsOfSummary(saga: SagaSummary, warning: number): SagaEvent[] {
  const events: SagaEvent[] = [];
  for (const gate of saga.gates.filter(({ kind }) => kind !== 'confirm')) {
    const [identity, owners, endsAt] = [[gate.code, gate.openedAt], [gate.owner], Date.parse(gate.deadline)];
    const dueAt = endsAt - Math.min(warning, (endsAt - Date.parse(gate.openedAt)) / 2);
    events.push(
      event(saga, { type: 'gate.opened', gate }, identity, { owners, endsAt }),
      event(saga, { type: 'gate.expiring', gate }, identity, { owners, dueAt, endsAt }),
    );
  }
  for (const stuck of [saga.stuck ?? [], saga.alsoStuck ?? []].flat()) {
    const identity = [stuck.step, stuck.cause, stuck.since];
    events.push(event(saga, { type: 'saga.stuck', stuck }, identity, { owners: [stuck.owner] }));
  }
  return events;
}

/** Also what a summary lacks: every undo window, and what an abandoned saga left. */
export function eventsOfLedger(ledger: Ledger, warning: number): SagaEvent[] {
  const { status, steps } = ledger;
  const events = eventsOfSummary(summarize(ledger), warning);
  if (status === 'abandoned') {
    const ownerOf = new Map(steps.map(({ id, terms }) => [id, terms.owner]));
    const remaining = ledger.remaining.map((left) => ({ ...left, owner: ownerOf.get(left.step) }));
    const owners = remaining.length > 0 ? remaining.map(({ owner }) => owner) : [undefined];
    events.push(event(ledger, { type: 'saga.abandoned', remaining }, [ledger.endedAt], { owners }));
  } else if (!waitsForPerson(status)) return events;

  for (const { id: step, tool, state, terms, undoableUntil: closesAt } of steps) {
    if (!closesAt || terms.undoWindow === undefined || (state !== 'confirmed' && state !== 'undoing')) continue;
    const { owner } = terms;
    const endsAt = Date.parse(closesAt);
    const when = { owners: [owner], dueAt: endsAt - Math.min(warning, terms.undoWindow / 2), endsAt };
    events.push(event(ledger, { type: 'undo.closing', undoWindow: { step, tool, owner, closesAt } }, [step], when));
  }
  return events;
}

import type { Ledger, Origin } from '../../contract/ledger/ledger.js';
import type { Notice, NoticeSubject } from '../../contract/protocol/notice.js';
import { clip, oneLine, plural, shellWord } from '../../contract/common/text.js';
import type { SagaEvent } from './events.js';

function sentence(subject: NoticeSubject): string {
  switch (subject.type) {
    case 'gate.opened':
    case 'gate.expiring': {
      const { kind, tool, needs, approvals, deadline, summary } = subject.gate;
      const missing = plural(needs - approvals.length, approvals.length > 0 ? 'more approval' : 'approval');
      const still = subject.type === 'gate.expiring' ? 'still ' : '';
      return `${kind === 'undo' ? 'The undo of ' : ''}${tool} ${still}needs ${missing} by ${deadline}: ${summary}`;
    }
    case 'saga.stuck': {
      const { tool, cause, discrepancy, setAside } = subject.stuck;
      if (setAside) return `A user's undo of ${tool} met a conflict, and the conversation goes on: ${discrepancy}`;
      return `${tool ?? 'The saga'} is stuck (${cause}): ${discrepancy}`;
    }
    case 'saga.abandoned': {
      const left = subject.remaining.map(({ step, tool, certain }) => `${step} (${tool}${certain ? '' : ', perhaps'})`);
      return `The saga was cut off, and has left ${plural(left.length, 'effect')}: ${left.join(', ')}`;
    }
    case 'undo.closing': {
      const { step, tool, closesAt } = subject.undoWindow;
      return `${tool} can be undone only until ${closesAt}, and its saga waits for a person (step ${step})`;
    }
  }
}

function commandFor({ type }: NoticeSubject, id: string): string {
  const [name, ...flags] = type === 'saga.abandoned' ? ['undo', '--dry-run'] : ['show'];
  const words = id.startsWith('-') ? [...flags, '--', id] : [id, ...flags];
  return oneLine(['takeback', name, ...words].map(shellWord).join(' '));
}

/** The gate's or the stuck step's place in its conversation. */
export function originIn(subject: NoticeSubject): Origin {
  return 'gate' in subject ? subject.gate : 'stuck' in subject ? subject.stuck : {};
}

export function noticeOf({ id, subject }: SagaEvent, ledger: Ledger, url: string | undefined): Notice {
  const { status, agent, goal } = ledger;
  const subAgent = originIn(subject).agent;
  return {
    id,
    timestamp: new Date().toISOString(),
    ...subject,
    saga: { id: ledger.id, status, agent, goal: goal && clip(goal, 300) },
    message: clip(oneLine((subAgent ? `Sub-agent ${subAgent}: ` : '') + sentence(subject)), 600),
    command: commandFor(subject, ledger.id),
    url,
  };
}

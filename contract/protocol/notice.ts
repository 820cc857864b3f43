// What a notification says. It is plain data, so workflow code may import it.
import type { Remaining, SagaSummary, Time } from '../ledger/ledger.js';

export const NOTICE_TYPES = ['gate.opened', 'gate.expiring', 'saga.stuck', 'saga.abandoned', 'undo.closing'] as const;
export type NoticeType = (typeof NOTICE_TYPES)[number];

export type NoticeSubject =
  | { type: 'gate.opened' | 'gate.expiring'; gate: SagaSummary['gates'][number] }
  | { type: 'saga.stuck'; stuck: NonNullable<SagaSummary['stuck']> }
  | { type: 'saga.abandoned'; remaining: (Remaining & { owner?: string })[] }
  | { type: 'undo.closing'; undoWindow: { step: string; tool: string; owner?: string; closesAt: Time } };

/** Read from the ledger just before it is sent. `saga` and `message` may hold an agent's words. */
export type Notice = NoticeSubject & {
  /** The same at each attempt, and on each channel. */
  id: string;
  /** When the ledger was read. */
  timestamp: Time;
  saga: Pick<SagaSummary, 'id' | 'status' | 'agent' | 'goal'>;
  /** One line for a person. */
  message: string;
  /** What to run next, in a POSIX shell. */
  command: string;
  /** The gate, the stuck step or the saga in the console, or else the saga in the Temporal UI. It holds no token. */
  url?: string;
};

/** The input of a notice's workflow. A channel is named by its place in the config, so history holds no URL. */
export interface NoticeRequest {
  id: string;
  type: NoticeType;
  saga: string;
  channels: string[];
}

export type Delivery = Omit<NoticeRequest, 'channels'> & { channel: string };

/** `outdated`: it was no longer true when its turn came, and was not sent. */
export type Delivered = 'sent' | 'outdated';

// Begins a turn for each user message, and only one: a request may be sent again, resumed, or taken by another process.
import { requestDigest as digestOf } from '../../contract/common/hash.js';
import { hasCode } from '../link.js';
import { type LiveSaga, originOf } from '../live.js';

/** A framework's message, as far as it tells one user message from another. */
export interface Message {
  fromUser: boolean;
  text: string;
  /** If the framework gives each message one of its own. */
  id?: string;
  /** The model's tool calls in it. */
  calls?: { id?: string; name: string }[];
}

/** The latest user message. Only hashes of it are stored, since it may hold a secret. */
interface UserMessage {
  text: string;
  /** With what came before it, so that the same words said twice are two messages. */
  whole: string;
  /** The model has already acted on it. */
  isAnswered: boolean;
}

export class Turns {
  #latest: { whole: string; begun: Promise<void>; isDone: boolean } | undefined;

  /** `acts` says whether a tool with this name begins a turn. */
  constructor(
    readonly live: LiveSaga,
    readonly acts: (name: string) => boolean,
  ) {}

  /** Resolves once calls belong to the turn of the latest user message. `callId` is that of the call that is about to go. */
  async enter(messages: Message[], callId: string): Promise<void> {
    const message = this.#latestIn(messages);
    if (!message) return;
    const known = this.#latest;
    if (known?.whole === message.whole && (message.isAnswered || !known.isDone)) return known.begun;
    const latest = { whole: message.whole, begun: this.#begin(message, callId), isDone: false };
    this.#latest = latest;
    try {
      await latest.begun;
      latest.isDone = true;
    } catch (error) {
      if (this.#latest === latest) this.#latest = undefined;
      throw error;
    }
  }

  #latestIn(messages: Message[]): UserMessage | undefined {
    const at = messages.findLastIndex(({ fromUser }) => fromUser);
    const message = messages[at];
    if (!message) return undefined;
    const before = messages.slice(0, at).map(({ text, calls = [] }) => [text, calls.map(({ id }) => id ?? null)]);
    return {
      text: digestOf(message.id ?? message.text),
      whole: digestOf(message.id ?? [before, message.text]),
      isAnswered: messages.slice(at + 1).some(({ calls }) => calls?.some(({ name }) => this.acts(name))),
    };
  }

  async #begin({ text, whole, isAnswered }: UserMessage, callId: string): Promise<void> {
    const { branch, note } = originOf(this.live);
    const { live, steps, stop } = await this.live.ledger();
    const last = live?.notes?.findLast((each) => each.kind === 'turn' && each.branch === branch);
    const key = `${text} ${whole}`;
    // A host may trim the earlier messages while the model is still at work on this one.
    if (last?.key === key || (isAnswered && last?.key.startsWith(`${text} `))) return;
    const isNoted = live?.notes?.some((each) => each.key === key && each.branch === branch);
    if (isNoted && steps.some((step) => step.live?.callId === callId)) return;

    const digest = digestOf('turn', key, last?.value ?? null);
    const present = live?.turns?.findLast((turn) => turn.branch === branch);
    // The host may have begun this message's turn itself, to give it a title or to learn its id.
    const isFree = present && present.id !== last?.value && !steps.some((step) => step.live?.turn === present.id);
    try {
      const { id } = isFree ? present : await this.live.turn(undefined, { callId: digest });
      await note({ kind: 'turn', key, value: id, digest });
    } catch (error) {
      // A saga that has closed still answers a call that is sent again, and refuses any other by itself.
      if (!hasCode(error, 'refused') || !(live?.closing ?? stop)) throw error;
    }
  }
}

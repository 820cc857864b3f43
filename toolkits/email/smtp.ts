// One message over one connection, and what is known when that fails.
import { Readable } from 'node:stream';
import { messageOf, Refused, Unavailable } from '../../contract/errors.js';
import { faultOfPeer } from '../../platform/environment/peers.js';
import type { HookContext } from '../../contract/tool.js';
import { timeLeft } from '../shared/deadline.js';
import { mailboxOf } from './address.js';
import type { Draft } from './draft.js';

type Driver = typeof import('nodemailer');

/** An `smtp://` or `smtps://` URL, or nodemailer's options for SMTP. */
export type Smtp = string | { host?: string; port?: number; secure?: boolean; [option: string]: unknown };

export interface Sent {
  messageId: string;
  accepted: string[];
  /** The message went to the others all the same. */
  rejected: { address: string; reason: string }[];
  /** The server's final answer. */
  response: string;
}

interface Failure {
  code?: string;
  command?: string;
  responseCode?: number;
}

export async function loadDriver(): Promise<Driver> {
  const fault = faultOfPeer('nodemailer');
  if (fault) throw new Refused(fault);
  try {
    return await import('nodemailer');
  } catch (error) {
    throw new Refused('sending email needs nodemailer; run `npm install nodemailer`', { cause: error });
  }
}

function classifyError(error: unknown, dataSent: boolean, messageId: string): Error {
  const { code, command, responseCode = 0 } = error as Failure;
  const answered = command === 'DATA' && responseCode >= 400;
  if (dataSent && !answered)
    return new Error(`the server did not say whether it took the message ${messageId}: ${messageOf(error)}`);
  const isPermanent = responseCode ? responseCode >= 500 : code === 'EAUTH' || code === 'EENVELOPE';
  return isPermanent ? new Refused(messageOf(error)) : new Unavailable(messageOf(error));
}

export async function deliver(smtp: Smtp, from: string, draft: Draft, call: HookContext): Promise<Sent> {
  const { createTransport } = await loadDriver();
  const sender = mailboxOf(from);
  const messageId = `<${call.key}@${sender.address.replace(/.*@/, '')}>`;
  call.record({ requestId: messageId });

  let dataSent = false;
  const stalled = new AbortController();
  // If the server stalls before DATA, nothing was sent. Abort early enough to report that.
  const timer = setTimeout(
    () => dataSent || stalled.abort(new Error('the server did not ask for the message in time')),
    timeLeft(call),
  );
  const signal = AbortSignal.any([call.signal, stalled.signal]);
  // It is first read when the server has accepted the DATA command.
  async function* watched(read: () => Readable): AsyncGenerator<unknown> {
    for await (const chunk of read()) {
      if (!dataSent) signal.throwIfAborted();
      dataSent = true;
      yield chunk;
    }
  }

  try {
    const transport = createTransport(smtp);
    transport.use('stream', ({ message }, done) => {
      // The finished message is watched: a DKIM signer reads its input before the server has answered anything.
      const read = message.createReadStream.bind(message);
      message.createReadStream = () => Readable.from(watched(read), { objectMode: false });
      done();
    });
    const { accepted, rejectedErrors, response } = await transport.sendMail({
      ...draft,
      from: sender,
      to: draft.to.map(mailboxOf),
      cc: draft.cc?.map(mailboxOf),
      bcc: draft.bcc?.map(mailboxOf),
      replyTo: draft.replyTo && mailboxOf(draft.replyTo),
      messageId,
      date: call.startedAt,
      disableFileAccess: true,
      disableUrlAccess: true,
      signal,
    });
    call.record({ status: Number.parseInt(response) || undefined });
    const rejected = (rejectedErrors ?? []).map((error) => ({
      address: error.recipient ?? '',
      reason: error.response ?? error.message,
    }));
    return { messageId, accepted, rejected, response };
  } catch (error) {
    call.record({ status: (error as Failure).responseCode });
    throw classifyError(error, dataSent, messageId);
  } finally {
    clearTimeout(timer);
  }
}

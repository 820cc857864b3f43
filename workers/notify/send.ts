// One attempt on one channel. A URL can be a credential, so no failure here names one, or quotes a receiver.
import { Webhook } from 'standardwebhooks';
import { retryAfterOf } from '../../platform/http/rate-limit.js';
import { messageOf } from '../../contract/errors.js';
import type { Notice } from '../../contract/protocol/notice.js';
import type { Channel } from '../../contract/catalog/notify.js';
import { clip } from '../../contract/common/text.js';
import { within } from '../timeouts.js';
import { slackMessage } from './slack.js';

const TIMEOUT = 10_000;

interface NotSent {
  /** Safe to store in history. */
  reason: string;
  /** Only for the log. */
  detail?: string;
  retryAfter?: number;
}

export async function send(channel: Channel, notice: Notice, stop: AbortSignal): Promise<NotSent | undefined> {
  try {
    return await within(TIMEOUT, stop, (signal) => attempt(channel, notice, signal));
  } catch (error) {
    if (stop.aborted) return { reason: 'the worker was stopped' };
    const { name, cause } = Object(error) as { name?: unknown; cause?: { code?: unknown } };
    if (name === 'TimeoutError') return { reason: 'no answer in time' };
    if (!('send' in channel))
      return { reason: `no answer${typeof cause?.code === 'string' ? ` (${cause.code})` : ''}` };
    return { reason: 'the function threw', detail: clip(messageOf(error).replace(/\w+:\/\/\S+/g, '[URL]'), 300) };
  }
}

async function attempt(channel: Channel, notice: Notice, signal: AbortSignal): Promise<NotSent | undefined> {
  if ('send' in channel) return void (await channel.send(notice, { signal }));
  if ('slack' in channel) return post(channel.slack, JSON.stringify(slackMessage(notice)), {}, signal);
  const [body, now] = [JSON.stringify(notice), new Date()];
  const headers = {
    'webhook-id': notice.id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': new Webhook(channel.secret.trim()).sign(notice.id, now, body),
  };
  return post(channel.webhook, body, headers, signal);
}

async function post(url: string, body: string, own: object, signal: AbortSignal): Promise<NotSent | undefined> {
  const headers = { 'content-type': 'application/json', ...own };
  const response = await fetch(url.trim(), { method: 'POST', body, headers, signal, redirect: 'manual' });
  await response.body?.cancel().catch(() => undefined);
  if (response.ok) return undefined;
  return { reason: `the receiver answered ${response.status}`, retryAfter: retryAfterOf(response.headers) };
}

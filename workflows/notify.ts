import { proxyActivities } from '@temporalio/workflow';
import { ACTIVITIES } from '../contract/protocol/names.js';
import type { Delivered, Delivery, NoticeRequest } from '../contract/protocol/notice.js';

const activities = proxyActivities<{ [ACTIVITIES.deliver]: (delivery: Delivery) => Promise<Delivered> }>({
  startToCloseTimeout: '1 minute',
  retry: { initialInterval: '1 second', maximumInterval: '15 minutes' },
});

/** Delivers one notice to each of its channels, and tries for as long as the notice is true. */
export async function takebackNotify({ channels, ...notice }: NoticeRequest): Promise<Record<string, Delivered>> {
  const deliver = async (channel: string): Promise<[string, Delivered]> => [
    channel,
    await activities[ACTIVITIES.deliver]({ ...notice, channel }),
  ];
  return Object.fromEntries(await Promise.all(channels.map(deliver)));
}

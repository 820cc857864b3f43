// A notice in the format of Slack's incoming webhooks.
import type { Notice, NoticeType } from '../../contract/protocol/notice.js';
import { clip, oneLine } from '../../contract/common/text.js';
import { originIn } from './wording.js';

const TITLES: Record<NoticeType, string> = {
  'gate.opened': 'Approval needed',
  'gate.expiring': 'An approval is about to expire',
  'saga.stuck': 'A saga is stuck',
  'saga.abandoned': 'A saga was abandoned',
  'undo.closing': 'An undo window is about to close',
};

const BUTTONS: Record<NoticeType, string> = {
  'gate.opened': 'Review the request',
  'gate.expiring': 'Review the request',
  'saga.stuck': 'Open the stuck step',
  'saga.abandoned': 'Open the saga',
  'undo.closing': 'Open the saga',
};

/** Slack refuses the whole message if a button's URL is longer. */
const URL_LENGTH = 3000;

const escaped = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** Slack finds no mention, link or markup in plain text. It refuses a field of over 2,000 characters. */
const plain = (text: string): object => ({
  type: 'plain_text',
  text: clip(escaped(oneLine(text)), 2000),
  emoji: false,
});

export function slackMessage(notice: Notice): object {
  const { type, saga, message, command, url } = notice;
  const { agent = saga.agent, plan = saga.goal } = originIn(notice);
  const facts = { Saga: saga.id, Agent: agent, Goal: plan, Gate: 'gate' in notice && notice.gate.code };
  const fields = Object.entries(facts).flatMap(([label, value]) => (value ? [plain(`${label}: ${value}`)] : []));
  const button = { type: 'button', action_id: 'open', style: 'primary', text: plain(BUTTONS[type]), url };
  const actions = url && url.length <= URL_LENGTH ? [{ type: 'actions', elements: [button] }] : [];
  return {
    // This is read as markup, so it holds only our own words.
    text: `takeback: ${TITLES[type]}`,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: 'header', text: plain(TITLES[type]) },
      { type: 'section', text: plain(message), fields },
      ...actions,
      { type: 'context', elements: [plain(command)] },
    ],
  };
}

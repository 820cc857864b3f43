// Adds up the verdicts on the conversations, and holds them against the targets.
import { judgeTree, TREE_ZEROS } from './judge.js';
import { KILLS } from './scenarios.js';

export function tallyTrees({ conversations, stories, commits, strikes, continued }) {
  const findings = conversations.flatMap((conversation, index) => {
    const own = commits.filter(({ saga }) => saga === conversation.id);
    return Object.entries(judgeTree(conversation, stories[index], own))
      .filter(([, found]) => found.length > 0)
      .map(([what, found]) => ({ saga: conversation.id, what, detail: [...new Set(found)].join('; ') }));
  });
  const count = (names, list, field) =>
    Object.fromEntries(names.map((name) => [name, list.filter((each) => each[field] === name).length]));
  return {
    conversations: conversations.length,
    zeros: count(Object.keys(TREE_ZEROS), findings, 'what'),
    writes: commits.length,
    requestFaults: strikes.filter(({ signal }) => !signal).length,
    kills: count(Object.values(KILLS), strikes, 'fault'),
    continued,
    findings,
  };
}

export function treeMissesOf({ findings, kills }) {
  return [
    ...findings.map(({ saga, what, detail }) => `${TREE_ZEROS[what]}: ${saga}: ${detail}`),
    ...Object.keys(kills).flatMap((fault) => (kills[fault] === 0 ? [`No conversation met this fault: ${fault}`] : [])),
  ];
}

export const treeRows = ({ conversations, zeros, writes, requestFaults, kills, continued }) => [
  ['Conversations', conversations],
  ...Object.entries(TREE_ZEROS).map(([what, label]) => [label, zeros[what]]),
  ['Calls and undos that took effect', writes],
  ['Faults of a request', requestFaults],
  ...Object.entries(kills),
  ['Continued as new', continued],
];

import { groupStuck } from '../../../client/operator/bulk/groups.js';
import { operator, type StuckFilter, type StuckGroup } from '../../../client/operator/index.js';
import { oneLine } from '../../../contract/common/text.js';
import { EXIT } from '../exit.js';
import { print, printJson } from '../output.js';
import { command } from '../render/command.js';
import { listing } from '../render/listing.js';
import { brief, paragraphs, red, relativeTime } from '../render/style.js';
import { withClient, type Options } from '../session.js';

const GROUP_HEADS = ['STUCK', 'TOOL', 'CAUSE', 'OWNER', 'OLDEST'];
const MEMBER_HEADS = ['SAGA', 'CAUSE', 'STEP', 'TOOL', 'OWNER', 'SINCE', 'DISCREPANCY'];

/** It keeps the filters of the list, so that it retries what the list shows. */
function retryLine({ tool, cause, retryable, members }: StuckGroup, { agent, owner }: StuckFilter): string[] {
  if (!retryable || tool === undefined || members.length < 2) return [];
  const flags = Object.entries({ tool, cause, agent, owner }).flatMap(([flag, value]) =>
    value === undefined ? [] : [`--${flag}`, value],
  );
  const when = cause === 'unknown-outcome' ? 'if the tool has keys or a lookup' : 'after you fix the cause';
  return [`To retry all ${members.length}, ${when}: ${command('retry', undefined, ...flags)}`];
}

export default async function stuck(
  options: Options & StuckFilter & { groups?: boolean; limit: number },
): Promise<number> {
  const { agent, limit } = options;
  const [sagas, abandoned] = await withClient(options, ({ takeback }) =>
    Promise.all([operator(takeback).stuck({ agent }), takeback.list({ agent, status: 'abandoned', limit: 1 })]),
  );
  const groups = groupStuck(sagas, options);
  const members = groups.flatMap((group) => group.members);
  const shown = members.slice(0, limit);
  const groupRows = groups.map(({ members, tool, cause, owner, since }) => [
    String(members.length),
    brief(tool, 30),
    red(oneLine(cause)),
    brief(owner, 30),
    relativeTime(since),
  ]);
  const memberRows = shown.map(({ id, branch, cause, setAside, step, tool, owner, since, discrepancy }) => [
    oneLine(branch ?? id),
    red(oneLine(cause)) + (setAside ? ' (set aside)' : ''),
    brief(step, 30),
    brief(tool, 30),
    brief(owner, 30),
    relativeTime(since),
    brief(discrepancy),
  ]);
  const ids = new Set(shown.map(({ id }) => id));
  const empty = sagas.length > 0 ? 'Nothing that is stuck matches.' : 'Nothing is stuck.';
  printJson(options.groups ? groups : sagas.filter(({ id }) => ids.has(id)));
  print(
    paragraphs(
      listing(GROUP_HEADS, groupRows, { empty, cut: false }),
      options.groups || !shown[0] ? [] : listing(MEMBER_HEADS, memberRows, { empty, cut: members.length > limit }),
      [
        ...(shown[0] ? [`For the evidence and the ways out: ${command('show', shown[0].id)}`] : []),
        ...groups.flatMap((group) => retryLine(group, options)),
        ...(abandoned[0]
          ? [
              `Some sagas were terminated with effects outstanding: ${command('list', undefined, '--status', 'abandoned')}`,
            ]
          : []),
      ],
    ),
  );
  return EXIT.ok;
}

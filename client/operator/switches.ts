// Turns a tool or an agent off, and on again, for every worker in the namespace. It needs no worker.
import { isAgentProcess, notForAgents } from '../../platform/environment/agent-process.js';
import { whyOwnName } from '../../contract/catalog/approvers.js';
import { isToolName } from '../../contract/catalog/schema.js';
import { withoutCredentials } from '../../platform/environment/credentials.js';
import { TakebackError } from '../../contract/errors.js';
import { LIMITS } from '../../contract/limits.js';
import { MEMO_KEY, WORKFLOWS } from '../../contract/protocol/names.js';
import {
  type Disabled,
  nameOfSwitch,
  SWITCH_LAG,
  type Switchable,
  switchId,
} from '../../contract/protocol/switches.js';
import { codeSpan, isLine, isPlaceholderName } from '../../contract/common/text.js';
import type { Signed } from './decisions.js';
import type { Link } from '../link.js';
import { checkName, misspelt, type NameCheck, type Names, recentNames } from './names.js';

export interface DisableOptions extends Signed {
  /** Disables a name that looks misspelt. */
  force?: boolean;
}

export interface Switches {
  /**
   * Resolves once no worker will start a call of the tool, or for the agent. Undos and lookups go on. It refuses a name
   * that no saga has, if one that is in use differs from it only in case, spaces or punctuation.
   */
  disable(target: Switchable, decision?: DisableOptions): Promise<Disabled>;
  /** Resolves, once every worker will start such calls again, to what it lifted, if anything. */
  enable(target: Switchable, decision?: Signed): Promise<Disabled | undefined>;
  disabled(): Promise<Disabled[]>;
  /** The agents and tools of the latest 1,000 sagas. */
  names(): Promise<Names>;
  /** Whether any saga has the name and, if none has, which name was probably meant. */
  checkName(target: Switchable): Promise<NameCheck>;
}

const refuse = (message: string): TakebackError => new TakebackError('usage', `${message} Nothing was changed.`);

function readTarget({ tool, agent }: Switchable): Switchable {
  if ((tool === undefined) === (agent === undefined)) throw refuse('Name either a tool or an agent.');
  if (tool !== undefined && !isToolName(tool)) throw refuse('Give the whole name of one tool, such as billing.charge.');
  if (agent !== undefined && !(typeof agent === 'string' && agent !== '' && agent.length <= LIMITS.nameLength))
    throw refuse(`An agent's name has 1 to ${LIMITS.nameLength} characters.`);
  return tool === undefined ? { agent } : { tool };
}

function checked(given: Switchable, { by, reason }: Signed): Switchable {
  const target = readTarget(given);
  if (!isLine(by) || isPlaceholderName(by)) throw refuse('Say who you are, in one line, with "by".');
  if (reason !== undefined && !(typeof reason === 'string' && reason.length <= LIMITS.textLength))
    throw refuse(`A reason is text of at most ${LIMITS.textLength} characters.`);
  return target;
}

const bare = (name: string): string => name.toLowerCase().replace(/[\s._-]/g, '');

/** A program may well disable `bot-2` before it has run, beside `bot-1`. So only another spelling of a name is refused. */
async function refuseOtherSpelling(link: Link, target: Switchable): Promise<void> {
  const { similar } = await checkName(link, target);
  if (similar === undefined || bare(similar) !== bare(target.tool ?? target.agent)) return;
  const advice = 'Nothing was disabled. To disable this name all the same, give "force".';
  throw new TakebackError('refused', `${misspelt(target, similar)} ${advice}`);
}

export function switches(link: Link, name: string | undefined): Switches {
  const { backend } = link;
  return {
    async disable(given, { by = name, reason, force } = {}) {
      const target = checked(given, { by, reason });
      if (!force) await refuseOtherSpelling(link, target);
      const options = {
        workflowId: switchId(target),
        // Nothing polls this queue, so the workflow stays open until it is terminated.
        taskQueue: WORKFLOWS.switch,
        memo: { [MEMO_KEY]: { ...target, by, reason: withoutCredentials(reason) } },
        staticSummary: `Disables ${codeSpan(nameOfSwitch(target))} for as long as it runs`,
      };
      await backend.start(WORKFLOWS.switch, options);
      await backend.sleep(SWITCH_LAG);
      const off = await backend.readSwitch(target);
      if (!off) throw new TakebackError('refused', `Someone has just enabled ${nameOfSwitch(target)} again.`);
      return off;
    },
    async enable(given, { by = name, reason } = {}) {
      const target = checked(given, { by, reason });
      if (isAgentProcess()) throw notForAgents('enable');
      const ownName = whyOwnName(by, target.agent);
      if (ownName) throw new TakebackError('refused', `${ownName}. Nothing was changed.`);
      const off = await backend.readSwitch(target);
      if (!off) return undefined;
      const workflowId = switchId(target);
      const why = `enabled by ${by}${reason ? `: ${withoutCredentials(reason)}` : ''}`;
      // Temporal stores the reason of a termination in clear, so with keys it goes in a signal's payload.
      const encrypts = link.keys() !== undefined;
      if (encrypts) await backend.signal(workflowId, 'enable', why);
      await backend.terminate({ workflowId }, encrypts ? 'enabled' : why);
      await backend.sleep(SWITCH_LAG);
      return off;
    },
    disabled: () => backend.listSwitches(),
    names: () => recentNames(link),
    checkName: async (target) => checkName(link, readTarget(target)),
  };
}

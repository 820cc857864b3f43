// What a status resource says about the job that a 202 began. Only a shape that is known to mean success counts as one.
import { isObject } from '../../contract/common/json.js';

export type JobState = 'running' | 'done' | 'failed';

const WORDS: Record<JobState, RegExp> = {
  running:
    /^(accepted|created|creating|deleting|updating|notstarted|new|pending|queued|enqueued|scheduled|submitted|started|running|inprogress|processing|provisioning|working|waiting|retrying|cancell?ing)$/,
  done: /^(succeeded|success|successful|complete|completed|done|finished)$/,
  failed: /^(failed|failure|error|errored|cancell?ed|aborted|rejected|declined|expired|timedout|timeout|terminated)$/,
};
const STATES = ['failed', 'running', 'done'] as const;
/** Some providers say `completed` of any job that is over, and put how it went in one of the later fields. */
const STATE_FIELDS = ['status', 'state', 'provisioningState', 'conclusion', 'outcome'];
const ERROR_FIELDS = ['error', 'errors', 'failed', 'failures'];

function stateNamed(word: unknown): JobState | undefined {
  const letters = typeof word === 'string' ? word.toLowerCase().replace(/[\s_-]/g, '') : '';
  return STATES.find((state) => WORDS[state].test(letters));
}

const isEmpty = (value: unknown): boolean => !value || (typeof value === 'object' && Object.keys(value).length === 0);

/** What each field of the body says. `undefined` stands for a word that is not known. */
function statesIn(body: Record<string, unknown>): (JobState | undefined)[] {
  const states = STATE_FIELDS.filter((field) => body[field] != null).map((field) => stateNamed(body[field]));
  if (typeof body.done === 'boolean') states.push(body.done ? 'done' : 'running');
  return states;
}

/** Nothing, unless the body has a known shape. It is `done` only if all of its fields agree. */
export function jobStateOf(body: unknown): JobState | undefined {
  if (!isObject(body)) return undefined;
  const states = statesIn(body);
  if (states.includes('running')) return 'running';
  if (states.includes('failed')) return 'failed';
  if (states.length === 0 || states.includes(undefined)) return undefined;
  const hasErrors = ERROR_FIELDS.some((field) => !isEmpty(body[field])) || body.success === false || body.ok === false;
  return hasErrors || stateNamed(body.result) === 'failed' ? 'failed' : 'done';
}

// What the API takes and gives. Each response passes through its schema, so a field that is not named here never leaves.
import { z } from 'zod';
import { type Reversibility, STATUSES, type StepState, TIERS } from '../../contract/ledger/ledger.js';
import { LIMITS } from '../../contract/limits.js';
import type { AgentStatus } from '../../client/agents/results.js';
import { eventSchema, redoStatus } from './event-schema.js';

/** Below the minute after which many proxies give up. */
const LONGEST_WAIT = 50;

export const sagaName = z
  .string()
  .regex(/^[A-Za-z0-9][\w.:-]{0,127}$/, 'expected a letter or digit, then up to 127 letters, digits and _ . : -');

export const treeId = z
  .string()
  .regex(
    /^[A-Za-z0-9][\w.:-]{0,127}(~~[^~]{1,200}){0,8}$/,
    'expected a letter or digit, then up to 127 letters, digits and _ . : -, then ~~ and a name for each branch',
  )
  .describe("A saga's id, or a branch's, such as chat-7~~research");

const name = z.string().min(1).max(LIMITS.nameLength);
const entry = z.string().min(1).max(LIMITS.textLength).optional().describe("A step's id, or a branch's for all of it");
const callId = name.optional().describe('A request that is sent again with the same callId takes effect once');
const args = z.unknown().optional().describe('An object, or the JSON text that a model wrote');
const message = z.string().describe('One plain sentence, fit to be spoken');
const wait = z.coerce
  .number()
  .min(0)
  .max(LONGEST_WAIT)
  .default(0)
  .describe('The most seconds to wait. When they are up, the answer is the present state');
const until = z.enum(['stop', 'end']).default('stop').describe('stop: it has ended or waits for a person');

export const requests = {
  nothing: z.strictObject({}),
  sagaPath: z.object({ id: sagaName }),
  treePath: z.object({ id: treeId }),
  childPath: z.object({ id: treeId, name: sagaName }),
  stepPath: z.object({ id: treeId, step: name }),
  gatePath: z.object({ id: treeId, code: name }),
  planQuery: z.strictObject({ id: sagaName.optional().describe("In place of the plan's own id"), wait }),
  sagaQuery: z.strictObject({ wait, until }),
  stepQuery: z.strictObject({ wait }),
  runPlanQuery: z.strictObject({ callId }),
  eventsQuery: z.strictObject({ after: name.optional().describe('The id of the last event that you have') }),
  turn: z.strictObject({ title: z.string().optional().describe("Such as the user's message"), callId }),
  redo: z
    .strictObject({
      step: entry,
      turn: name.optional(),
      overwrite: z.boolean().optional().describe('Go ahead although the state has changed since the undo'),
      callId,
    })
    .describe('At most one of step and turn. With neither, what the latest undo took back'),
  keep: z.strictObject({ reason: z.string().optional() }),
  call: z.strictObject({ tool: name, args, callId }),
  check: z.strictObject({ tool: name, args }),
  toolCall: z.strictObject({
    name,
    args,
    callId: name
      .optional()
      .describe("The model's id for the call. If it has been used before, a read runs again and nothing else does"),
    turn: name.optional().describe("Names the model's response. The same callId in another response is a new call"),
    stopReason: name
      .nullish()
      .describe("The response's stop_reason or finish_reason. No call of a response that was cut off runs"),
  }),
  undo: z
    .strictObject({
      step: entry,
      turn: z
        .union([name, z.literal(true)])
        .optional()
        .describe("A turn's id, or true for the latest that has effects"),
      matching: z.string().optional().describe("Words from the action's description"),
      to: name.optional().describe('Everything back to this step, and including it'),
      all: z.boolean().optional(),
      dryRun: z.boolean().optional(),
      callId,
    })
    .describe('At most one of step, turn, matching, to and all. With none, the latest effect'),
  undoPlan: z.strictObject({ callId }),
  answer: z.strictObject({ confirm: z.boolean().describe('False declines') }),
};

const agentStatus = z.enum([
  'done',
  'accepted',
  'stopped',
  'awaiting-approval',
  'awaiting-confirmation',
  'in-progress',
  'submitted',
  'unknown',
  'needs-attention',
  'undone',
  'not-undone',
] satisfies AgentStatus[]);

const stepState = z.enum([
  'pending',
  'awaiting-approval',
  'rejected',
  'skipped',
  'submitted',
  'confirmed',
  'failed',
  'undoing',
  'undone',
  'kept',
] satisfies StepState[]);

const next = z.string().optional().describe('What the agent should do now');
const time = z.iso.datetime();
const waitsUntil = time.optional().describe("The provider's answer that it waits for is due by this time");
const oneAction = z.object({ step: z.string(), tool: z.string(), summary: z.string(), undoableUntil: time.optional() });
const action = oneAction.extend({
  steps: z.array(oneAction).optional().describe('The calls in a plan or a child, at every depth, the latest first'),
});
const remaining = z.object({
  step: z.string(),
  tool: z.string(),
  certain: z.boolean().describe('False when the effect may or may not be there'),
  reason: z.string(),
  correction: z.string().optional(),
});

const unlisted = z.int().optional().describe('How many more entries there are than the lists have room for');

const edited = z
  .array(z.object({ step: z.string(), tool: z.string(), args: z.unknown() }))
  .optional()
  .describe("The calls whose arguments an operator changed, with the arguments that count in place of the agent's");

const step = z.object({
  id: z.string(),
  tool: z.string(),
  state: stepState,
  turn: z.string().optional(),
  status: agentStatus,
  message,
  next,
  edited,
  waitsUntil,
  result: z.unknown().optional(),
  resultOmitted: z.literal(true).optional().describe("The result is large: the step's own route gives it"),
  undoableUntil: time.optional(),
  remaining: z.array(remaining).optional().describe('What an undone step has left behind, or may have'),
  gate: z.object({ kind: z.enum(['call', 'undo', 'confirm']), summary: z.string(), deadline: time }).optional(),
});

const outcome = z.object({
  status: agentStatus,
  message,
  next,
  action: z.string().optional().describe('The id to give to action_status and undo_action'),
  edited,
  waitsUntil,
  result: z.unknown().optional(),
  resent: z.literal(true).optional().describe('Nothing ran now: the call has the id of an earlier one'),
  undone: z.array(action).optional(),
  kept: z.array(remaining).optional(),
  candidates: z.array(action).optional(),
  actions: z.array(action.extend({ status: agentStatus })).optional(),
  unlisted,
});

export const responses = {
  Tools: z.object({
    instructions: z.string(),
    tools: z.array(
      z.object({
        name: z.string().describe('For a model, and for /tool-calls'),
        source: z.string().optional().describe('For /calls, /checks and plans'),
        description: z.string(),
        inputSchema: z.record(z.string(), z.unknown()),
        readOnly: z.boolean(),
        mayConfirm: z.boolean(),
      }),
    ),
  }),
  Saga: z.object({
    id: treeId,
    sagaId: z.string().describe('The id by which operators and the SDK know it'),
    kind: z.enum(['plan', 'live']),
    attached: z.literal(true).optional().describe('POST /plans found the saga already there, and ran nothing again'),
    status: z.enum(STATUSES),
    message: message.optional(),
    next,
    waitsUntil,
    steps: z.array(step),
    remaining: z.array(remaining),
  }),
  Step: step,
  Check: z.object({
    allowed: z.boolean(),
    message,
    approvals: z.int(),
    confirm: z.boolean(),
    reversibility: z.enum(Object.keys(TIERS) as Reversibility[]).optional(),
    tier: z.int().optional(),
    summary: z.string().optional(),
    alternative: z.string().optional(),
  }),
  Undo: z.object({
    status: agentStatus.optional().describe('Absent in a dry run'),
    dropped: z.array(z.string()).optional().describe('The waiting calls that will never be made'),
    message,
    waitsUntil,
    undone: z.array(action),
    kept: z.array(remaining),
    candidates: z.array(action),
    unlisted,
  }),
  Redo: z.object({
    status: redoStatus,
    message,
    steps: z.array(step).describe('The new steps'),
    plan: treeId.optional().describe('The plan that holds them, if there are several'),
  }),
  Turn: z.object({ id: z.string(), title: z.string().optional(), startedAt: time }),
  Event: eventSchema,
  Undoable: z.object({ actions: z.array(action) }),
  Outcome: outcome.extend({ updates: z.array(outcome).optional() }),
  Confirmations: z.object({
    confirmations: z.array(
      z.object({
        code: z.string(),
        step: z.string(),
        tool: z.string(),
        summary: z.string(),
        preview: z.unknown().optional(),
        deadline: time,
      }),
    ),
  }),
  Answer: z.object({ confirmed: z.boolean(), step: z.string() }),
  Completion: z.object({
    status: z.enum(['accepted', 'repeated']).describe('accepted: it is stored. repeated: it was already known'),
  }),
};

export type ResponseName = keyof typeof responses;
export type Reply<Name extends ResponseName> = z.input<(typeof responses)[Name]>;

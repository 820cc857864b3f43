// An event over HTTP. As with every response, a field that is not named here never leaves.
import { z } from 'zod';
import { type SagaEvent, STEP_STATUSES } from '../../contract/ledger/events.js';
import { STATUSES } from '../../contract/ledger/ledger.js';

const text = z.string();
const status = z.enum(STATUSES);
const branch = text.optional().describe('The innermost branch that it is in');
export const redoStatus = z.enum(['redone', 'waiting', 'not-redone', 'partly-redone']);

const of = <Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<{ id: z.ZodString; type: z.ZodLiteral<Type> } & Shape> =>
  z.object({ id: text, type: z.literal(type), ...shape });

export const eventSchema = z.discriminatedUnion('type', [
  of('saga', { status }),
  of('turn', { turn: text, title: text.optional(), branch }),
  of('branch', {
    branch: text,
    kind: z.enum(['plan', 'child', 'saga']),
    title: text,
    parent: text.optional(),
    agent: text.optional(),
    status,
  }),
  of('step', {
    step: text,
    tool: text,
    status: z.enum(STEP_STATUSES),
    waitsUntil: z.iso.datetime().optional(),
    summary: text.optional(),
    branch,
    turn: text.optional(),
    undoable: z.literal(true).optional(),
    redoes: text.optional(),
    edited: z.literal(true).optional(),
  }),
  of('gate', {
    step: text,
    branch,
    kind: z.enum(['call', 'undo', 'confirm']),
    needs: z.int(),
    deadline: z.iso.datetime(),
    status: z.enum(['open', 'approved', 'rejected', 'expired', 'closed']),
    approvals: z.int().optional(),
  }),
  of('undo', { status: z.enum(['undone', 'partly-undone', 'not-undone']), undone: z.int(), dropped: z.int(), branch }),
  of('redo', { status: redoStatus, branch }),
  of('gap', {}),
]) satisfies z.ZodType<SagaEvent>;

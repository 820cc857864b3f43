// The tools as a model is shown them.
import { z } from 'zod';
import type { Catalog, CatalogEntry } from '../../contract/catalog/catalog.js';
import { formatDuration } from '../../contract/common/duration.js';
import type { JsonObject } from '../../contract/common/json.js';
import { reportTool } from '../../contract/catalog/tool-report.js';
import { modelNames, type Spelling, withoutDots } from './names.js';
import { objectSchema } from './object-schema.js';

export interface AgentTool {
  /** With underscores for dots. It ends in a hash if it would be too long, or another tool's. */
  name: string;
  description: string;
  inputSchema: JsonObject;
  /** The config's name for it. The undo tools have none. */
  source?: string;
  /** Whether no call of it changes anything. */
  readOnly: boolean;
  /** @internal Whether the end user may have to confirm a call of it. */
  mayConfirm: boolean;
}

export const INSTRUCTIONS = `Your tools run through takeback, which records each action and can undo most of them.
Each result has a "status", a "message" that you can pass on to the user as it is, and often a "next" that you must follow.
Say that something was done or undone only when the status says so.
Prefer a tool that can be undone to one that cannot.
Never repeat a call that awaits approval or confirmation, or was submitted, or whose outcome is unknown: it is not lost, and you cannot approve it. Its outcome arrives under "updates" in a later result, or from action_status.
When the user says "undo that", call undo_last_action. For "undo everything you just did", call undo_last_turn. For an earlier action, call undo_action. For "put it back", call redo_action. Never reverse an action or an undo by making the opposite call yourself.
Use run_plan for several steps that must all happen or all be undone.`;

const optionalText = (description: string): z.ZodType<string | null | undefined> =>
  z.string().nullish().describe(description);

export const OWN_INPUTS = {
  undo_last_action: z.strictObject({}),
  undo_action: z.strictObject({
    id: optionalText('The id of the action, from its result or from list_actions'),
    description: optionalText('In place of an id: a few words from what the action did'),
  }),
  undo_last_turn: z.strictObject({}),
  redo_action: z.strictObject({ id: optionalText('The id of an undone action. Leave it out for the latest undo') }),
  keep_action: z.strictObject({ id: z.string().describe('The id of the action whose undo met a conflict') }),
  list_actions: z.strictObject({}),
  action_status: z.strictObject({ id: z.string().describe('The id of the action') }),
  run_plan: z.strictObject({
    goal: optionalText('What the plan is for, in a sentence'),
    steps: z.array(
      z.looseObject({
        id: optionalText('A name by which later steps refer to this one'),
        tool: z.string(),
        args: z
          .unknown()
          .optional()
          .describe('The arguments, as an object. { "$from": "id.field" } stands for a part of an earlier result'),
      }),
    ),
  }),
};

/** What `run_plan` checks itself. Its steps are checked as any plan's are, so they may have any shape that a plan takes. */
export const PLAN_OUTLINE = OWN_INPUTS.run_plan.extend({ steps: z.array(z.unknown()) });

export type OwnTool = keyof typeof OWN_INPUTS;

const OWN_DESCRIPTIONS: Record<OwnTool, string> = {
  undo_last_action: 'Undo the latest action that changed something. Use it when the user says "undo that".',
  undo_action:
    'Undo one earlier action, given by its id or by a description. If several match, it lists them and undoes nothing.',
  undo_last_turn:
    'Undo all that was done for the latest user message that changed something. Use it when the user says "undo everything you just did".',
  redo_action: 'Do again what an undo took back. Use it when the user says "put it back".',
  keep_action:
    'Give up an undo that met a conflict, and leave things as they are. Use it only when the user then says "never mind".',
  list_actions: 'List the actions that can still be undone, and those that are waiting.',
  action_status: 'Find out what has become of an action, such as one that awaited approval.',
  run_plan:
    'Run several tool calls in order, as one. All are checked first, and if one fails, the earlier ones are undone.',
};

function contractOf(entry: CatalogEntry, catalog: Catalog, names: Map<string, string>): string {
  const { reversibility, tier, gate, terms } = reportTool(entry, catalog);
  if (reversibility === 'read' && gate.approvals === 0 && !entry.tool.confirm)
    return 'Tier 0 (read): it changes nothing.';
  const window = formatDuration(Math.min(terms.undoWindow ?? Infinity, catalog.keepUndoFor));
  const undoable = `can be undone for ${window}`;
  const sentences = [
    tier === null
      ? `Its tier depends on the call: ${entry.tool.undo ? `a reversible call ${undoable}, and ` : ''}one that cannot be undone waits for approval.`
      : `Tier ${tier} (${reversibility}): it ${reversibility === 'read' ? 'changes nothing' : tier < 2 ? undoable : 'cannot be undone'}.`,
    gate.approvals === null && entry.tool.approval && 'An operator may have to approve it first.',
    gate.approvals === 1 && 'An operator must approve it first.',
    gate.approvals === 2 && 'Two operators must approve it first.',
    entry.tool.confirm && `The user ${entry.tool.confirm === true ? 'is' : 'may be'} asked to confirm it.`,
    terms.alternative && `The reversible alternative is ${names.get(terms.alternative)}: prefer it.`,
  ];
  return sentences.filter(Boolean).join(' ');
}

export function defineAgentTools(catalog: Catalog, spell: Spelling = withoutDots): AgentTool[] {
  const names = modelNames([...catalog.tools.keys()], Object.keys(OWN_INPUTS), spell);
  const configured = [...catalog.tools].map(([source, entry]): AgentTool => {
    const { description, reversibility, confirm } = entry.tool;
    return {
      name: names.get(source) as string,
      source,
      description: [description?.trim(), contractOf(entry, catalog, names)].filter(Boolean).join('\n\n'),
      inputSchema: objectSchema(entry.input.jsonSchema),
      readOnly: reversibility === 'read',
      mayConfirm: Boolean(confirm),
    };
  });

  const own = (Object.keys(OWN_INPUTS) as OwnTool[]).map((name) => ({
    name,
    description: OWN_DESCRIPTIONS[name],
    inputSchema: objectSchema(z.toJSONSchema(OWN_INPUTS[name]) as JsonObject),
    readOnly: name === 'list_actions' || name === 'action_status',
    mayConfirm: false,
  }));
  return [...configured, ...own];
}

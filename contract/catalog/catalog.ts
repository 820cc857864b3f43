import { activitiesOf, type ActivitySpecs } from '../activity-hooks.js';
import { approverFaults, roleFaults } from './approvers.js';
import { checkConfigFields, checkToolFields, isToolName } from './schema.js';
import type { Config, Rule } from '../config.js';
import { parseDuration } from '../common/duration.js';
import { messageOf, TakebackError, type Fault } from '../errors.js';
import { isObject } from '../common/json.js';
import type { ToolSettings } from '../ledger/ledger.js';
import { DEFAULT_TASK_QUEUE } from '../protocol/names.js';
import { notifyFaults } from './notify.js';
import { faultAt, type Path } from '../plan/faults.js';
import { SchemaView } from '../plan/schema/view.js';
import { toolSchema, type ToolSchema } from '../plan/schema/index.js';
import { scopeFaults } from './scopes.js';
import { withSecretsHidden, secretFaults } from '../secrets/checks.js';
import { didYouMean } from '../common/suggest.js';
import { termsOf } from './terms.js';
import { excerpt, oneLine } from '../common/text.js';
import type { Tool } from '../tool.js';

export interface CatalogEntry {
  tool: Tool;
  terms: ToolSettings;
  input: ToolSchema;
  output: ToolSchema | undefined;
  /** The hooks that are another worker's activities. */
  activities?: ActivitySpecs;
}

/** A config that has been checked, with its defaults filled in and its durations in milliseconds. */
export interface Catalog extends Pick<Config, 'approvers' | 'scopes' | 'notify' | 'allowUnencryptedSecrets'> {
  tools: ReadonlyMap<string, CatalogEntry>;
  gates: Record<string, Rule>;
  waivers: Record<string, Rule>;
  gateTimeout: number;
  queueTimeout: number;
  keepUndoFor: number;
  undoDepth?: number;
  taskQueue: string;
  /** The config has encryption keys. */
  encrypted: boolean;
}

const GATE_TIMEOUT = 24 * 3_600_000;
const KEEP_UNDO_FOR = 24 * 3_600_000;
const QUEUE_TIMEOUT = 5 * 60_000;

function unknownTool(name: unknown, path: Path, tools: Map<string, Tool>): Fault[] {
  if (typeof name !== 'string' || tools.has(name)) return [];
  return [faultAt(path, `no tool is named ${excerpt(name)}${didYouMean(name, tools.keys())}`)];
}

/** The fields that are each valid, and conflict with another. */
function contradictions(tool: Tool, path: Path): Fault[] {
  const { reversibility, undo, onUnknown, retry } = tool;
  const faults: Fault[] = [];
  if ((reversibility === 'staged' || reversibility === 'compensable') && undo === undefined) {
    faults.push(faultAt([...path, 'undo'], `missing; a ${reversibility} tool needs one, or else is "irreversible"`));
  }
  const takesNoUndo = reversibility === 'read' || reversibility === 'irreversible' || reversibility === 'catastrophic';
  if (takesNoUndo && undo !== undefined) {
    const message = `would never run, since the tool is "${reversibility}"; remove it, or declare "compensable"`;
    faults.push(faultAt([...path, 'undo'], message));
  }
  if (onUnknown === 'undo' && (takesNoUndo || (typeof reversibility === 'function' && undo === undefined))) {
    faults.push(faultAt([...path, 'onUnknown'], '"undo" is only for a staged or compensable tool; use "ask"'));
  }
  if (tool.intended && !tool.snapshot) {
    faults.push(faultAt([...path, 'intended'], 'would never run; it needs a snapshot'));
  }
  if (tool.resumable === true && tool.output === undefined) {
    faults.push(faultAt([...path, 'output'], 'missing; a resumable tool needs one, to check what is reported as done'));
  }
  if ((parseDuration(retry?.initial) ?? 0) > (parseDuration(retry?.max) ?? Infinity)) {
    faults.push(faultAt([...path, 'retry', 'initial'], 'is longer than retry.max'));
  }
  return faults;
}

function readSchema(tool: Tool, field: 'input' | 'output', path: Path, faults: Fault[]): ToolSchema | undefined {
  if (!isObject(tool[field])) return undefined;
  try {
    const schema = withSecretsHidden(toolSchema(tool[field]), tool.secrets, field === 'input' ? 'args' : 'result');
    if (field === 'output' || SchemaView.of(schema.jsonSchema).allows('object')) return schema;
    faults.push(faultAt([...path, field], "must describe an object, since a step's arguments have names"));
  } catch (error) {
    faults.push(faultAt([...path, field], oneLine(messageOf(error))));
  }
  return undefined;
}

function indexTools(list: Tool[], faults: Fault[]): Map<string, Tool> {
  const tools = new Map<string, Tool>();
  const flattened = new Map<string, string>();
  for (const [index, tool] of list.entries()) {
    if (!isObject(tool) || !isToolName(tool.name)) continue;
    const flat = tool.name.replaceAll('.', '_');
    const other = flattened.get(flat);
    if (other !== undefined) {
      const clash = `"${tool.name}" and "${other}" are one name to a model's provider, which writes dots as "_"`;
      const problem = tools.has(tool.name) ? `two tools are named "${tool.name}"` : clash;
      faults.push(faultAt(['tools', index, 'name'], `${problem}; rename one`));
    }
    flattened.set(flat, tool.name);
    tools.set(tool.name, tool);
  }
  return tools;
}

function ruleFaults(config: Config, kind: 'gates' | 'waivers', tools: Map<string, Tool>): Fault[] {
  return Object.entries(isObject(config[kind]) ? config[kind] : {}).flatMap(([rule, names]) =>
    [names].flat().flatMap((name) => {
      const waivesTier3 = kind === 'waivers' && tools.get(name as string)?.reversibility === 'catastrophic';
      if (!waivesTier3) return unknownTool(name, [kind, rule], tools);
      return [faultAt([kind, rule], `${excerpt(name)} is catastrophic, and nothing waives its two approvals`)];
    }),
  );
}

function invalidConfig(faults: Fault[]): TakebackError {
  return new TakebackError('invalid-config', 'The config is not valid. Nothing was started.', { faults });
}

/** Checks a config. Throws `invalid-config` with every fault at once. */
export function buildCatalog(config: Config): Catalog {
  if (isObject(config) && config.tools === undefined && 'default' in config && isObject(config.default)) {
    const message =
      'this is a module that holds the config, as when an ES module imports a CommonJS one; pass its .default, or set "type": "module" in package.json';
    throw invalidConfig([faultAt([], message)]);
  }
  const faults = checkConfigFields(config, []);
  if (!isObject(config)) throw invalidConfig(faults);
  const list = Array.isArray(config.tools) ? Array.from(config.tools) : [];
  const named = indexTools(list, faults);
  const tools = new Map<string, CatalogEntry>();
  for (const [index, tool] of list.entries()) {
    const path = ['tools', isObject(tool) && isToolName(tool.name) ? tool.name : index];
    faults.push(...checkToolFields(tool, path));
    if (!isObject(tool)) continue;
    faults.push(
      ...contradictions(tool, path),
      ...unknownTool(tool.alternative, [...path, 'alternative'], named),
      ...unknownTool(tool.correction, [...path, 'correction'], named),
    );
    const input = readSchema(tool, 'input', path, faults) ?? toolSchema();
    const output = readSchema(tool, 'output', path, faults);
    if (faults.length === 0)
      tools.set(tool.name, { tool, terms: termsOf(tool, config), input, output, activities: activitiesOf(tool) });
  }
  faults.push(...ruleFaults(config, 'gates', named), ...ruleFaults(config, 'waivers', named));
  if (faults.length === 0) {
    faults.push(
      ...approverFaults(config.approvers),
      ...roleFaults(config.approvers, tools),
      ...scopeFaults(config.scopes, tools),
      ...notifyFaults(config.notify, tools),
      ...secretFaults(tools),
    );
  }
  if (faults.length > 0) throw invalidConfig(faults);
  return {
    tools,
    approvers: config.approvers,
    scopes: config.scopes,
    notify: config.notify,
    gates: config.gates ?? {},
    waivers: config.waivers ?? {},
    gateTimeout: parseDuration(config.gateTimeout) ?? GATE_TIMEOUT,
    queueTimeout: parseDuration(config.queueTimeout) ?? QUEUE_TIMEOUT,
    keepUndoFor: parseDuration(config.keepUndoFor) ?? KEEP_UNDO_FOR,
    undoDepth: config.undoDepth,
    allowUnencryptedSecrets: config.allowUnencryptedSecrets,
    encrypted: config.encryptionKeys !== undefined,
    taskQueue: config.taskQueue ?? (process.env.TAKEBACK_TASK_QUEUE || DEFAULT_TASK_QUEUE),
  };
}

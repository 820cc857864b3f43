import type { Catalog, CatalogEntry } from '../catalog/catalog.js';
import { namingRules } from '../config.js';
import { formatDuration } from '../common/duration.js';
import type { Fault } from '../errors.js';
import { excerpt } from '../common/text.js';
import { ENOUGH_FAULTS, faultAt, type Path } from './faults.js';
import { Cursor, eachMember } from './values.js';

export interface PlacedStep {
  id: string;
  path: Path;
  entry: CatalogEntry;
  group?: number;
}

function isIrreversible({ tool }: CatalogEntry): boolean {
  return tool.reversibility === 'irreversible' || tool.reversibility === 'catastrophic';
}

/** As far as the catalog shows: a rule or a tier that is a function is decided only at the call. */
function isGated(entry: CatalogEntry, { gates, waivers }: Catalog): boolean {
  const { name } = entry.tool;
  return namingRules(gates, name).length > 0 || (isIrreversible(entry) && namingRules(waivers, name).length === 0);
}

/** What the order of the steps puts at risk. */
export function orderWarnings(steps: PlacedStep[], catalog: Catalog): Fault[] {
  const gated = [...steps.entries()].filter(([, { entry }]) => isGated(entry, catalog));
  return steps.flatMap(({ id, path, entry }, index) => {
    const next = steps[index + 1];
    if (next && isIrreversible(entry)) {
      const risk = `${entry.tool.name} cannot be undone, and step ${excerpt(next.id)} after it can still fail`;
      return [faultAt(path, `${risk}; put the steps that cannot be undone last`)];
    }
    const { undoWindow } = entry.terms;
    if (undoWindow === undefined) return [];
    const needed = Math.max(1, Math.ceil(undoWindow / catalog.gateTimeout));
    const gate = gated.filter(([position]) => position > index)[needed - 1]?.[1];
    if (!gate) return [];
    const wait = `the wait for ${needed > 1 ? 'the gates up to this one' : 'this gate'}`;
    const message =
      `${wait} (${formatDuration(needed * catalog.gateTimeout)}) can outlast the undo window of step ${excerpt(id)} ` +
      `(${formatDuration(undoWindow)}), which a late rejection could not undo; shorten gateTimeout, or reorder the steps`;
    return [faultAt(gate.path, message)];
  });
}

/** The steps of a group that the catalog already shows will run by themselves. */
export function groupWarnings(steps: PlacedStep[], catalog: Catalog): Fault[] {
  const writing = new Set(steps.filter(({ entry }) => entry.tool.reversibility !== 'read').map(({ group }) => group));
  return steps.flatMap(({ path, entry, group }) => {
    if (group === undefined) return [];
    const { name, confirm, resources } = entry.tool;
    const alone = (why: string): Fault[] => [faultAt(path, `${name} ${why}, so it runs by itself within its group`)];
    if (isIrreversible(entry)) return alone('cannot be undone');
    if (isGated(entry, catalog) || confirm === true) return alone('waits at a gate');
    return resources === undefined && writing.has(group) ? alone('declares no resources') : [];
  });
}

/** Strings such as `{{pay.id}}`, which are sent as they are. */
export function templateWarnings(args: unknown, path: Path, earlier: ReadonlyMap<string, unknown>): Fault[] {
  const warnings: Fault[] = [];
  const cursor = new Cursor(path);
  const enter = cursor.entering(visit);
  const visitMember = (member: unknown, key: string | number): unknown => key === '$literal' || enter(member, key);
  function visit(value: unknown): void {
    if (typeof value !== 'string') return eachMember(value, visitMember);
    if (!/[{$]/.test(value) || warnings.length >= ENOUGH_FAULTS) return;
    const matches = [...value.matchAll(/(?:\{\{ ?|\$\{|^\$)(?:steps\.)?(([\w-]{1,200})[\w.[\]-]{0,200})/g)];
    const reference = matches.find(([, , step = '']) => earlier.has(step))?.[1];
    if (reference)
      warnings.push(faultAt(cursor.path, `this is sent as plain text; a reference is { "$from": "${reference}" }`));
  }
  visit(args);
  return warnings;
}

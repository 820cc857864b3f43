// Checks a tool's `secrets`, and keeps their values out of what a check reports.
import { scrubbingClips } from './clipping.js';
import type { Fault } from '../errors.js';
import { isObject } from '../common/json.js';
import { faultAt } from '../plan/faults.js';
import type { ToolSchema } from '../plan/schema/index.js';
import { REDACTED, Scrubber } from './scrub.js';
import { isPlainlySecret } from './names.js';
import { givenSecrets, type Place, PLACES, secretsIn } from './redact.js';
import { didYouMean } from '../common/suggest.js';
import { excerpt } from '../common/text.js';
import type { Tool } from '../tool.js';

/** How many of a call's unknown fields are looked at, so that a flood of them cannot stall the worker. */
const UNKNOWN_FIELDS = 20;

interface ToolSchemas {
  tool: Tool;
  input: ToolSchema;
  output?: ToolSchema;
}

function fieldsIn(schema: unknown): string[] {
  if (typeof schema !== 'object' || schema === null) return [];
  const { properties } = schema as { properties?: unknown };
  return [...(isObject(properties) ? Object.keys(properties) : []), ...Object.values(schema).flatMap(fieldsIn)];
}

function keysIn(value: unknown, found = new Set<string>()): Set<string> {
  if (isObject(value)) for (const key of Object.keys(value)) found.add(key);
  if (typeof value === 'object' && value !== null) for (const member of Object.values(value)) keysIn(member, found);
  return found;
}

/** A misspelt name would hide nothing. Results and snapshots may have fields that no schema lists, so only a near miss counts. */
export function secretFaults(tools: ReadonlyMap<string, ToolSchemas>): Fault[] {
  return [...tools.values()].flatMap(({ tool, input, output }) =>
    (tool.secrets ?? []).flatMap((name, index) => {
      const parts = name.split('.');
      if (PLACES.some((place) => place === parts[0] && place !== 'args')) return [];
      const known = [...fieldsIn(input.jsonSchema), ...fieldsIn(output?.jsonSchema)];
      const unknown = parts.filter((part) => !known.some((field) => field.toLowerCase() === part.toLowerCase()));
      const hint = unknown.map((part) => didYouMean(part, known)).find(Boolean);
      if (!hint) return [];
      const message = `the tool's schemas have no field ${excerpt(name)}${hint} For one that they do not list, write ${excerpt(`result.${name}`)}`;
      return [faultAt(['tools', tool.name, 'secrets', index], message)];
    }),
  );
}

/** If a call lacks a secret field, the values of the fields that its tool does not have. One may be that secret. */
export function misnamedSecrets(args: unknown, { tool, input }: ToolSchemas): string[] {
  if (!tool.secrets?.length) return [];
  const declared = tool.secrets.map((name) => name.toLowerCase().split('.').at(-1));
  const [known, given] = [fieldsIn(input.jsonSchema), keysIn(args)];
  if (!known.some((field) => declared.includes(field.toLowerCase()) && !given.has(field))) return [];
  const unknown = [...given].filter((field) => !known.includes(field));
  return secretsIn(args, unknown.slice(0, UNKNOWN_FIELDS), 'args');
}

/** The schema, with faults that do not quote a secret. */
export function withSecretsHidden(schema: ToolSchema, names: string[] | undefined, place: Place): ToolSchema {
  if (!names?.length && !(place === 'args' && fieldsIn(schema.jsonSchema).some(isPlainlySecret))) return schema;
  return {
    ...schema,
    async parse(value, holes) {
      const secrets = place === 'args' ? givenSecrets(value, names, place) : secretsIn(value, names, place);
      const scrubber = new Scrubber(secrets);
      const outcome = await scrubbingClips(
        (text) => scrubber.text(text),
        () => schema.parse(value, holes),
      );
      if (!('faults' in outcome)) return outcome;
      // A value that is too short to search for is still recognised after "got".
      const quotes = new Set(secrets.flatMap((secret) => [secret, JSON.stringify(secret)]));
      const hide = ({ path, message }: Fault): Fault => ({
        path,
        message: scrubber
          .text(message)
          .replace(/(?<=got )[^;]+/, (got) => (quotes.has(got) || (!path && got.startsWith('"')) ? REDACTED : got)),
      });
      return { faults: outcome.faults.map(hide) };
    },
  };
}

import { isObject, type Json, type JsonObject, sameJson } from '../../contract/common/json.js';

const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
const objectOf = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});

/**
 * A tool's input as one object schema, since model providers refuse a union at the top. It may allow more than the
 * tool does, whose own schema checks each call.
 */
export function objectSchema({ $schema: _dialect, anyOf, oneOf, allOf, ...root }: JsonObject): JsonObject {
  const branchesOf = (union: Json | undefined): JsonObject[] =>
    listOf(union).map((branch) => {
      const { $ref } = objectOf(branch);
      const name = typeof $ref === 'string' ? /^#\/\$defs\/(.+)/.exec($ref)?.[1] : undefined;
      return objectOf(name === undefined ? branch : objectOf(root.$defs)[name]);
    });
  const either = [...branchesOf(anyOf), ...branchesOf(oneOf)];
  const all = [root, ...branchesOf(allOf)];
  if (either.length + all.length === 1) return { type: 'object', properties: {}, ...root };

  const forms = new Map<string, Json[]>();
  for (const [name, form] of [...all, ...either].flatMap(({ properties }) => Object.entries(objectOf(properties)))) {
    const known = forms.get(name) ?? [];
    if (!known.some((other) => sameJson(other, form))) forms.set(name, [...known, form]);
  }
  const needs = (name: string) => (part: JsonObject) => listOf(part.required).includes(name);
  return {
    ...root,
    type: 'object',
    properties: Object.fromEntries(
      [...forms].map(([name, some]) => [name, some.length > 1 ? { anyOf: some } : some[0]!]),
    ),
    required: [...forms.keys()].filter(
      (name) => all.some(needs(name)) || (either.length > 0 && either.every(needs(name))),
    ),
  };
}

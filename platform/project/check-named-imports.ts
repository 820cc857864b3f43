// A Babel plugin for jiti. jiti turns imports into property reads, so a misspelt name would be `undefined` until a hook
// used it. This makes loading fail, as it does in Node.

/* eslint-disable -- jiti bundles Babel without its types */
type Babel = any;

export function checkNamedImports({ template, types }: Babel): object {
  const guards = new Map<Babel, string>();
  return {
    visitor: {
      // TypeScript's plugin has already removed the names that are only types.
      ImportDeclaration(path: Babel) {
        for (const { imported, local } of path.node.specifiers.filter(types.isImportSpecifier)) {
          const name: string = imported.name ?? imported.value;
          const message = JSON.stringify(`${path.node.source.value} has no export named "${name}"`);
          const guard = template.statement.ast(`if (${local.name} === undefined) throw new SyntaxError(${message});`);
          guard.loc = guard.consequent.loc = path.node.loc;
          guards.set(guard, name);
          path.insertAfter(guard);
        }
      },
    },
    // An export may be `undefined`. By now each imported name reads `module.name`, so the module can be asked.
    post() {
      for (const [guard, name] of guards) {
        const module = guard.test.left.object;
        guard.test = module
          ? template.expression.ast`${guard.test} && !(${types.stringLiteral(name)} in Object(${module}))`
          : types.booleanLiteral(false);
      }
      guards.clear();
    },
  };
}

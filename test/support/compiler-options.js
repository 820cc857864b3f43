import ts from 'typescript';

/** A strict project of a user's, for the tests of types. */
export const USER_PROJECT = {
  strict: true,
  noEmit: true,
  skipLibCheck: true,
  target: ts.ScriptTarget.ES2023,
  module: ts.ModuleKind.NodeNext,
  types: ['node'],
};

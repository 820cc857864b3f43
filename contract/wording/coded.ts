// The state machine decides by codes and facts. The tables in this folder turn them into English.

/** The text for each code: fixed, or made from facts. */
export type Texts = Record<string, string | ((facts: never) => string)>;

/** One code of a table, with the facts that its text needs. */
export type Coded<Table extends Texts> = {
  [Code in keyof Table]: { code: Code } & (Table[Code] extends (facts: infer Facts) => string ? Facts : unknown);
}[keyof Table];

export function renderer<Table extends Texts>(table: Table): (coded: Coded<Table>) => string {
  return (coded) => {
    const text = table[coded.code] as Texts[string];
    return typeof text === 'string' ? text : text(coded as never);
  };
}

// The names that a block of the manual may use without defining them: the reader's own code, and what an earlier block made.
type Options = { key?: string; reference?: string; signal?: AbortSignal };
type Cart = { items: string[] };

declare const z: typeof import('takeback').z;
declare const defineConfig: typeof import('takeback').defineConfig;
declare const defineTool: typeof import('takeback').defineTool;
declare const workspace: typeof import('takeback/workspace').workspace;
declare const postgres: typeof import('takeback/sql').postgres;
declare const assert: { equal(a: unknown, b: unknown): void; deepEqual(a: unknown, b: unknown): void };
declare const { createReadStream, createWriteStream }: typeof import('node:fs');
declare const { rename, writeFile }: typeof import('node:fs/promises');
declare const pipeline: typeof import('node:stream/promises').pipeline;

declare const config: import('takeback').Config;
declare const tools: import('takeback').Tool[];
declare const charge: import('takeback').Tool;
declare const send: import('takeback').Tool;
declare const plan: import('takeback').Plan;
declare const takeback: import('takeback/client').Takeback;
declare const live: import('takeback/client').LiveSaga;
declare const ops: import('takeback/operator').Operator;
declare const site: import('takeback/workspace').Workspace;

declare const billing: {
  charge(args: { customer: string; cents: number }, options: Options): Promise<{ id: string; declined: boolean }>;
  refund(id: string, options: Options): Promise<void>;
  balance(customer: string): Promise<number>;
};
declare const catalog: {
  price(sku: string, options: Options): Promise<number>;
  setPrice(sku: string, cents: number, options: Options): Promise<void>;
};
declare const carts: {
  load(id: string): Promise<Cart | undefined>;
  compareAndSwap(id: string, expected: Cart, value: Cart): Promise<boolean>;
};
declare const desk: {
  openTickets(): Promise<number>;
  open(title: string, options: Options): Promise<{ id: string }>;
  find(options: Options): Promise<{ id: string } | undefined>;
  close(id: string, options: Options): Promise<void>;
};
declare const users: { setPassword(user: string, password: string): Promise<{ recoveryCode: string }> };
declare const pager: { page(message: string): Promise<void> };
declare function build(root: string, theme: string, options: Options): Promise<void>;
declare function shrink(path: string): Promise<void>;
declare function askUser(question: string): boolean;
declare const url: string;
declare const tables: string[];
declare const rawBody: string;
declare const request: { headers: Record<string, string> };

declare const conversationId: string;
declare const model: import('ai').LanguageModel;
declare const messages: import('ai').ModelMessage[];
declare const input: object[];
declare const openai: {
  responses: {
    create(request: object): Promise<{
      output: ({ type: 'function_call'; call_id: string; name: string; arguments: string } | { type: 'message' })[];
    }>;
  };
};

declare const connection: import('@temporalio/worker').NativeConnection;
declare const client: import('@temporalio/client').Client;
declare const workflowsPath: string;
declare const activities: object;

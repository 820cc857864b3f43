// Which client waits for which step. A call reaches its tool through Temporal, which carries neither progress nor a cancel.
import { sameJson } from '../../contract/common/json.js';
import type { Requester } from '../../platform/mcp/requester.js';
import { repair } from '../../contract/plan/schema/repair.js';
import { type ToolSchema, toolSchema } from '../../contract/plan/schema/index.js';
import type { Schema } from '../../contract/tool.js';

interface Waiting {
  args: unknown;
  step?: string;
}

/** The clients that wait for calls of one tool. A step belongs to the first that sent its arguments. */
export class Requesters {
  readonly #waiting = new Map<Requester, Waiting>();
  #schema?: ToolSchema;

  constructor(private readonly input: Schema | undefined) {}

  /** Returns the function to call once the saga has answered. A cancelled step stays known, so that no retry sends it. */
  add(requester: Requester, args: unknown): () => void {
    this.#waiting.set(requester, { args });
    return () => {
      if (!requester.cancelled.aborted || this.#waiting.get(requester)?.step === undefined)
        this.#waiting.delete(requester);
    };
  }

  async of(step: string, args: unknown): Promise<Requester | undefined> {
    for (const [requester, waiting] of this.#waiting) if (waiting.step === step) return requester;
    for (const [requester, waiting] of this.#waiting) {
      if (waiting.step !== undefined || !(await this.#became(waiting.args, args))) continue;
      // Another step with the same arguments may have taken it meanwhile.
      if ((waiting.step ??= step) === step) return requester;
    }
    return undefined;
  }

  async #became(sent: unknown, args: unknown): Promise<boolean> {
    if (sameJson(sent, args)) return true;
    const schema = (this.#schema ??= toolSchema(this.input));
    const parsed = await schema.parse(repair(sent, schema.view));
    return 'value' in parsed && sameJson(parsed.value, args);
  }
}

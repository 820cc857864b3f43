// The client's handles, as the compiler sees them when it knows the config. Each fits wherever the plain one does.
import type { Config } from '../contract/config.js';
import type { Identity, Ledger } from '../contract/ledger/ledger.js';
import type { CallReply, CheckReply } from '../contract/ledger/live.js';
import type { ArgsThen, CheckedPlan, ResultOf, ToolName } from '../contract/typed/calls.js';
import type { ToolsOf } from '../contract/typed/config.js';
import type { LiveSaga } from './live.js';
import type { LiveOptions } from './open.js';
import type { Saga } from './saga.js';
import type { Takeback } from './takeback.js';
import type { Traced } from './trace.js';

type Confirmed = Extract<CallReply, { state: 'confirmed' }>;
type WithResult<Reply, Field> = Reply extends unknown ? Omit<Reply, 'result'> & Field : never;

/** A call's entry. Once `state` is known to be `confirmed`, `result` needs no other test. */
export type TypedReply<Result> =
  WithResult<Confirmed, { result: Result }> | WithResult<Exclude<CallReply, Confirmed>, { result?: Result }>;

type CallOptions = Parameters<LiveSaga['call']>[2];

/** A `LiveSaga` that knows the tools of the config `C`. */
export interface TypedLiveSaga<C extends Config> extends Omit<LiveSaga, 'call' | 'check' | 'plan' | 'child'> {
  call<Name extends string>(
    tool: ToolName<ToolsOf<C>, Name>,
    ...rest: ArgsThen<ToolsOf<C>, Name, [options: CallOptions]>
  ): Promise<TypedReply<ResultOf<ToolsOf<C>, Name>>>;
  check<Name extends string>(
    tool: ToolName<ToolsOf<C>, Name>,
    ...rest: ArgsThen<ToolsOf<C>, Name>
  ): Promise<CheckReply>;
  plan<const Plan extends string | object>(plan: CheckedPlan<ToolsOf<C>, Plan>, options?: CallOptions): Promise<Ledger>;
  child(name: string, options?: Omit<Identity, 'user'>): Promise<TypedLiveSaga<C>>;
}

/** A `Takeback` that knows the tools of the config `C`. */
export interface TypedTakeback<C extends Config> extends Omit<Takeback, 'start' | 'open'> {
  start<const Plan extends string | object>(
    plan: CheckedPlan<ToolsOf<C>, Plan>,
    options?: Identity & Traced,
  ): Promise<Saga>;
  open(id: string, options?: LiveOptions): Promise<TypedLiveSaga<C>>;
}

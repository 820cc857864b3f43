export { HEARTBEAT_TIMEOUT } from './activity.js';
export { ledgerIn, LedgerReader } from './reader.js';
export { answerIn } from './requests.js';
export { commandOf, FIXED_SIGNALS, type OfferedSignal, offeredSignals } from './signals.js';
export { initialState, type SagaState } from './state.js';
export { checkRequest, type Ready, step, validate } from './step.js';
export type * from './types.js';

// The message of an attempt that the provider has answered with "already done".
const DOERS = {
  others: 'someone else had already done it',
  attempt: 'it was already done, which counts as the work of another attempt',
  either: 'it was already done, by another attempt or by someone else',
};

export type Doer = keyof typeof DOERS;

export const alreadyDoneText = (doer: Doer, said: string | undefined): string => `${DOERS[doer]}: ${said}`;

/** A message from `alreadyDoneText`, with another doer. */
export const withDoer = (doer: Doer, message: string): string => message.replace(/^[^:]*/, DOERS[doer]);

// What a worker of a private embedded server tells a workflow about who sent a signal or an Update.

/** The argument that holds a `Sender`. The worker's codec writes it, over anything that the sender put there. */
export const SENDER_AT = 7;

export interface Sender {
  /** When the project got its key, in milliseconds. A message that was handled before then needed none. */
  since: number;
  /** Absent unless the message was encrypted with the key, for this workflow. */
  seal?: { nonce: string; at: number; byClient: boolean };
}

/** Stands in for data that was sent without the key. No command, plan or call is a text, so each refuses it. */
export const UNKEYED = "sent without the project's key";

export const WHY_UNKEYED = `it was ${UNKEYED}; use the Temporal UI at the address that \`takeback dev\` or \`takeback console\` prints`;

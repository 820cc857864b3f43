// Several sessions can share a live saga, as MCP clients do. "Undo that" in one must not take back another's action.

/** `unique` differs for each call of the session. */
export const senderOf = (session: string, unique: string): string => `${session}/${unique}`;

export const isOfSession = (sender: string | undefined, session: string): boolean =>
  sender?.startsWith(senderOf(session, '')) === true;

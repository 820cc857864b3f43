/** The heartbeat of an undo that has compared the state and is about to send its request. */
export const SENDING = 'sending';

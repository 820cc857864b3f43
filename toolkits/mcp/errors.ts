import type { CallToolResult } from './contract.js';

/** A server answered `isError`. That does not show that nothing happened: a contract's `onError` may say so. */
export class UpstreamError extends Error {
  override readonly name = 'UpstreamError';

  constructor(readonly result: CallToolResult) {
    const text = result.content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join(' ');
    super(text || 'the server answered with an error');
  }
}

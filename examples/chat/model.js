// @ts-check
// A script plays the model. It uses a single call, a plan and a sub-agent, and one turn's undo takes back any of them.

/** @typedef {ReturnType<typeof import('./shop.js').openShop>['config']} Config */

export const SUGGESTIONS = [
  'Send order 1041 to 12 Harbour Road',
  'Make both orders express',
  'The desk is late. Credit $250 for order 1042',
];

/**
 * Acts on the user's message, and returns what the agent says.
 * @param {import('takeback/client').TypedLiveSaga<Config>} live
 * @param {string} text
 */
export async function respond(live, text) {
  const [, order, address] = /order (\d{1,9}) to (.+)/i.exec(text) ?? [];
  if (address) return (await live.call('orders.set_address', { order: Number(order), address })).message;

  if (/express/i.test(text)) {
    const { status, reason } = await live.plan({
      goal: 'Upgrade both orders',
      steps: [
        { tool: 'orders.set_speed', args: { order: 1041, speed: 'express' } },
        { tool: 'orders.set_speed', args: { order: 1042, speed: 'express' } },
      ],
    });
    return status === 'completed' ? 'Both orders now ship by express.' : `That did not work: ${reason}`;
  }

  const [, amount, credited] = /\$(\d{1,6}(?:\.\d\d)?) for order (\d{1,9})/i.exec(text) ?? [];
  if (amount) {
    const billing = await live.child('billing', { agent: 'billing-bot' });
    const cents = Math.round(Number(amount) * 100);
    return (await billing.call('billing.credit', { order: Number(credited), cents })).message;
  }
  return `I am only a script. Try "${SUGGESTIONS[0]}".`;
}

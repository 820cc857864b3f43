// The airline's fourteen tools, each with its tier.
import { defineTool, Refused } from 'takeback';

const READS = [
  'calculate',
  'get_reservation_details',
  'get_user_details',
  'list_all_airports',
  'search_direct_flight',
  'search_onestop_flight',
  'think',
];
export const COMPENSABLE = [
  'book_reservation',
  'cancel_reservation',
  'update_reservation_baggages',
  'update_reservation_flights',
  'update_reservation_passengers',
];
/** Someone sees each of these: the customer a certificate, and a member of staff a hand-off. */
export const IRREVERSIBLE = ['send_certificate', 'transfer_to_human_agents'];

/** `airlines` has each saga's store, by the saga's id. */
export function airlineTools(airlines) {
  const tool = (name, contract) =>
    defineTool({
      name,
      run({ saga, args }) {
        const { refused, text } = airlines.get(saga).request(name, args);
        if (refused) throw new Refused(text);
        return { text, id: COMPENSABLE.includes(name) ? airlines.get(saga).idOf(args) : null };
      },
      ...contract,
    });
  const idOf = ({ saga, args, result }) => result?.id ?? airlines.get(saga).idOf(args);
  const compensable = {
    reversibility: 'compensable',
    resources: (call) => [`reservation:${call.saga}/${idOf(call)}`],
    snapshot: (call) => airlines.get(call.saga).reservation(idOf(call)),
    undo: (call) => airlines.get(call.saga).restore(idOf(call), call.before),
  };
  return [
    ...READS.map((name) => tool(name, { reversibility: 'read' })),
    ...COMPENSABLE.map((name) => tool(name, compensable)),
    ...IRREVERSIBLE.map((name) => tool(name, { reversibility: 'irreversible' })),
  ];
}

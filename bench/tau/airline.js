// The benchmark's store: one run's reservations, certificates and hand-offs, and its own record of every request.
// It knows nothing of takeback and deduplicates nothing, so a call that is made twice shows twice.

/** The recording's own convention. */
export const isRefusal = ({ result }) => result.startsWith('Error');

export class Airline {
  state = { reservations: {}, certificates: [], handoffs: [] };
  /** Each `{ tool, args, changed }` that arrived, in order. */
  requests = [];
  /** The reservations that were put back, in order. */
  restores = [];
  /** The recorded call being replayed. The store has no fares or seats, so its answer or refusal comes from here. */
  recorded;

  /** Starts with each reservation that the run touches: as the run first read it, or else as a bare id. */
  constructor({ calls }) {
    const booked = new Set();
    for (const call of calls) {
      if (call.tool === 'book_reservation' && !isRefusal(call)) booked.add(JSON.parse(call.result).reservation_id);
      const id = JSON.parse(call.arguments).reservation_id;
      if (id === undefined || booked.has(id)) continue;
      const read = call.tool === 'get_reservation_details' && !isRefusal(call);
      this.state.reservations[id] ??= read ? JSON.parse(call.result) : { reservation_id: id };
    }
  }

  /** The reservation that a write is about. A booking gets the id that the recording gave it. */
  idOf({ reservation_id }) {
    return reservation_id ?? (isRefusal(this.recorded) ? 'unbooked' : JSON.parse(this.recorded.result).reservation_id);
  }

  reservation(id) {
    return structuredClone(this.state.reservations[id] ?? null);
  }

  request(tool, args) {
    const before = JSON.stringify(this.state);
    const refused = isRefusal(this.recorded);
    if (!refused) this.write(tool, args);
    this.requests.push({ tool, args, changed: JSON.stringify(this.state) !== before });
    return { refused, text: this.recorded.result };
  }

  write(tool, args) {
    if (tool === 'send_certificate') this.state.certificates.push(args);
    else if (tool === 'transfer_to_human_agents') this.state.handoffs.push(args);
    else if (tool.endsWith('_reservation') || tool.startsWith('update_reservation_')) {
      const id = this.idOf(args);
      const old = this.state.reservations[id];
      const status = tool === 'cancel_reservation' && { status: 'cancelled' };
      // The revision makes a write count even when it sets what was already there.
      this.state.reservations[id] = { ...old, ...args, ...status, revision: (old?.revision ?? 0) + 1 };
    }
  }

  /** The store keeps no earlier versions: `reservation` is whatever the caller has kept. */
  restore(id, reservation) {
    this.restores.push(id);
    if (reservation === null) delete this.state.reservations[id];
    else this.state.reservations[id] = reservation;
  }
}

import type { Channel, Notify } from '../../contract/catalog/notify.js';
import type { SagaEvent } from './events.js';

/** A route's channels, each under its place in the config. */
function named(place: string, channels: Notify['to']): [string, Channel][] {
  return [channels].flat().map((each, at) => [`${place}[${at}]`, typeof each === 'function' ? { send: each } : each]);
}

export class Routes {
  readonly #fallback: [string, Channel][];
  readonly #owners: Map<string | undefined, [string, Channel][]>;

  constructor({ to, owners = {} }: Notify) {
    this.#fallback = named('to', to);
    this.#owners = new Map(Object.entries(owners).map(([owner, each]) => [owner, named(`owners.${owner}`, each)]));
  }

  channelsFor({ owners, subject }: SagaEvent): Map<string, Channel> {
    const routed = owners.flatMap((owner) => this.#owners.get(owner) ?? this.#fallback);
    return new Map(routed.filter(([, { events }]) => events?.includes(subject.type) ?? true));
  }
}

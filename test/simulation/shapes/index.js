import { Target } from '../target.js';
import { onOtherWorker } from './activity.js';
import { Batch } from './batch.js';
import { deferring } from './deferred.js';
import { Lagging, OnlyOnce, PerCall, Upsert } from './small.js';

const PROVIDERS = { batch: Batch, 'per-call': PerCall, lagging: Lagging, 'already-done': OnlyOnce, upsert: Upsert };
const CLASSES = new Map(
  [Target, ...Object.values(PROVIDERS)].map((own) => [
    own,
    { own, deferred: deferring(own), activity: onOtherWorker(own) },
  ]),
);

/** `spec.shape` names the provider, and `spec.via` how it is reached. */
export const newTarget = (spec, name, saga) =>
  new (CLASSES.get(PROVIDERS[spec.shape] ?? Target)[spec.via ?? 'own'])(spec, name, saga);

import { Target } from '../target.js';
import { OtherWorker } from './activity.js';
import { Batch } from './batch.js';
import { Deferring } from './deferred.js';
import { Lagging, OnlyOnce, PerCall, Upsert } from './small.js';

const PROVIDERS = {
  deferred: Deferring,
  activity: OtherWorker,
  batch: Batch,
  'per-call': PerCall,
  lagging: Lagging,
  'already-done': OnlyOnce,
  upsert: Upsert,
};

export const newTarget = (spec, name, saga) => new (PROVIDERS[spec.shape] ?? Target)(spec, name, saga);

// The modules that a worker loads once for all its sagas. Temporal's SDK loads every other module anew for each saga.
//
// A module here must keep nothing about a saga, and the SDK freezes what it exports. The machine is pure, so it is safe.
import './promise-stacks.js';
import './machine/index.js';
import '../contract/ledger/gate-context.js';
import '../contract/wording/details.js';

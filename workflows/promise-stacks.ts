// For each promise, Temporal's SDK reads the stack of a `new Error()`, which is a quarter of the workflow thread's work.
// It serves only the Call Stack tab of the Temporal UI, where every saga would show the same loop.
//
// So in takeback's own bundle, an error with no message has no stack, and the SDK skips it. Other errors keep theirs.
globalThis.Error = new Proxy(Error, {
  construct: (real, args, type): Error =>
    (args.length === 0 && type === Error
      ? Object.create(real.prototype)
      : Reflect.construct(real, args, type)) as Error,
});

export {};

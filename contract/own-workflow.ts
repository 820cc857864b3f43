/** The local activity through which a user's workflow reads a large result. Temporal stores this name. */
export const WHOLE_RESULT = 'takeback:result';

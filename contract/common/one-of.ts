type KeysOf<Union> = Union extends unknown ? keyof Union : never;

/** A union in which a field of any member can be read without narrowing. It is `undefined` on the members that lack it. */
export type OneOf<Union, All = Union> = Union extends unknown
  ? Union & { [Key in Exclude<KeysOf<All>, keyof Union>]?: undefined }
  : never;

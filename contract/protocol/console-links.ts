// Places in the web console, as fragments to put after its address. They hold no token.

function place(page: string, query: Record<string, string | undefined>): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return `#/${page}?${new URLSearchParams(given).toString()}`;
}

export const gatePlace = (id: string, gate: string): string => place('inbox', { id, gate });
export const stuckPlace = (id: string, step?: string): string => place('stuck', { id, step });
export const sagaPlace = (id: string): string => place('saga', { id });

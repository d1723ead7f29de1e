// What a view is given besides its summary.

import type { Json } from "./summary";

/** The users behind one number. */
export type Selection = { group: Json[] | null } & (
  | { of: "attempts"; step: number; outcome: "dropped" | "pending" | null }
  | { of: "flows"; complete: boolean }
  | { of: "cell"; cohort: string; period: number }
);

/** What only the explorer can do. */
export interface Live {
  /** The headline is here, and the other tables are on their way. */
  isPartial: boolean;
  listUsers: (title: string, selection: Selection) => void;
  insertStep: (event: string, afterStep: number) => void;
}

export interface Page {
  /** What the reader has opened or chosen. It is kept in the address. */
  get: (key: string) => string | null;
  set: (key: string, value: string | null) => void;
  live?: Live;
}

export function address(): URLSearchParams {
  return new URLSearchParams(location.hash.slice(1));
}

/** A page whose state is in the address, so that Back and bookmarks work. */
export function pageInAddress(redraw: () => void): Page {
  return {
    get: (key) => address().get(key),
    set(key, value) {
      const next = address();
      if (value === null) next.delete(key);
      else next.set(key, value);
      history.pushState(null, "", `#${next.toString()}`);
      redraw();
    },
  };
}

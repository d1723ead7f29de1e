// All that a reader has asked, opened or chosen. It is kept in the address, so that Back and bookmarks work.

type Changes = Record<string, string | null>;

export class Address {
  /** A frame, as in a notebook, has no address of its own to write to. */
  private readonly isFramed = window.top !== window;
  private values = new URLSearchParams(location.hash.slice(1));

  constructor(private readonly changed: () => void) {
    addEventListener("popstate", () => {
      this.values = new URLSearchParams(location.hash.slice(1));
      changed();
    });
  }

  readonly get = (key: string): string | null => this.values.get(key);
  readonly set = (key: string, value: string | null): void => this.change({ [key]: value });

  entries(): [string, string][] {
    return [...this.values];
  }

  /** One step of the history. With `isAfresh`, nothing else is kept. */
  change(changes: Changes, isAfresh = false): void {
    const next = new URLSearchParams(isAfresh ? "" : this.values);
    for (const [key, value] of Object.entries(changes)) {
      if (value === null) next.delete(key);
      else next.set(key, value);
    }
    if (!this.isFramed && String(next) !== String(this.values))
      history.pushState(String(this.values), "", `#${String(next)}`);
    this.values = next;
    this.changed();
  }

  /** Goes back if the last step did nothing but set this key, so that Back does not bring it up again. */
  undo(key: string): void {
    const without = new URLSearchParams(this.values);
    without.delete(key);
    if (history.state === String(without)) history.back();
    else this.set(key, null);
  }
}

// A searchable list of the input's events, with their counts.

import * as format from "../format";
import { h } from "../ui/dom";

const MOST_SHOWN = 100;

export interface Pick {
  name: string;
  note: string;
  /** Typed text, such as `a|b`, and not one event's name. */
  isTyped?: boolean;
}

function matches(all: Pick[], typed: string): Pick[] {
  const wanted = typed.trim().toLowerCase();
  const found = all.filter(({ name }) => name.toLowerCase().includes(wanted));
  const exact = found.filter(({ name }) => name.toLowerCase() === wanted);
  const several =
    exact.length === 0 && typed.includes("|") ? [{ name: typed, note: "any of these", isTyped: true }] : [];
  return [...exact, ...several, ...found.filter((each) => !exact.includes(each))];
}

export function pickEvent(anchor: HTMLElement, all: Pick[], choose: (pick: Pick) => void): void {
  const attributes = {
    role: "combobox",
    "aria-controls": "picks",
    "aria-expanded": "true",
    autocomplete: "off",
    spellcheck: "false",
  };
  const search = h("input", {
    ...attributes,
    "aria-label": "Search events",
    placeholder: "Search events, or type a|b",
  });
  const list = h("ul", { id: "picks", role: "listbox", "aria-label": "Events", tabindex: -1 });
  const footer = h("p", { class: "note", role: "status" });
  const popover = h("div", { class: "picker", popover: "auto" }, search, list, footer);
  let [shown, active] = [all, 0];

  function finish(pick: Pick | undefined): void {
    if (!pick) return;
    popover.hidePopover();
    anchor.focus();
    choose(pick);
  }

  function activate(place: number): void {
    list.children[active]?.setAttribute("aria-selected", "false");
    active = Math.max(0, Math.min(shown.length - 1, place));
    list.children[active]?.setAttribute("aria-selected", "true");
    list.children[active]?.scrollIntoView({ block: "nearest" });
    search.setAttribute("aria-activedescendant", `pick-${active}`);
  }

  function fill(): void {
    const found = matches(all, search.value);
    shown = found.slice(0, MOST_SHOWN);
    const option = (pick: Pick, place: number) => {
      const item = h(
        "li",
        { id: `pick-${place}`, role: "option", title: pick.name },
        h("bdi", {}, format.shortened(pick.name, 36)),
        h("span", {}, pick.note),
      );
      item.addEventListener("click", () => finish(pick));
      return item;
    };
    list.replaceChildren(...shown.map(option));
    footer.textContent =
      found.length > shown.length
        ? `${MOST_SHOWN} of ${format.count(found.length)}. Type to narrow them.`
        : found.length > 0
          ? ""
          : "No event has such a name.";
    activate(0);
  }

  search.addEventListener("input", fill);
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter") finish(shown[active]);
    else if (event.key === "ArrowDown") activate(active + 1);
    else if (event.key === "ArrowUp") activate(active - 1);
    else if (event.key === "Tab") popover.hidePopover();
    else return;
    event.preventDefault();
  });
  popover.addEventListener("toggle", (event) => event.newState === "closed" && popover.remove());
  const box = anchor.getBoundingClientRect();
  popover.style.left = `${Math.max(8, Math.min(box.left, innerWidth - 350))}px`;
  popover.style.top = `${Math.max(8, Math.min(box.bottom + 4, innerHeight - 390))}px`;
  document.body.append(popover);
  popover.showPopover();
  fill();
  search.focus();
}

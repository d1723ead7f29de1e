// The editor's fields. Each reads one setting of the question, and writes it back.

import * as format from "../format";
import type { Settings } from "../summary";
import { button, choice, icon, iconButton } from "../ui/controls";
import { type Child, h } from "../ui/dom";
import { type Pick, pickEvent } from "./picker";
import { type Catalog, type Question, selectorFor } from "./question";

type KeyOf<T> = { [K in keyof Settings]-?: NonNullable<Settings[K]> extends T ? K : never }[keyof Settings];

export class Fields {
  constructor(
    readonly question: Question,
    private readonly catalog: Catalog,
    /** `isReshaped` says that the editor itself must be drawn again. */
    readonly changed: (isReshaped: boolean) => void,
  ) {}

  get settings(): Settings {
    return this.question.settings;
  }

  set(key: keyof Settings, value: unknown, isReshaped = false): void {
    const isEmpty = value === "" || value === false || (Array.isArray(value) && value.length === 0);
    Object.assign(this.settings, { [key]: isEmpty ? undefined : value });
    this.changed(isReshaped);
  }

  /** An error about the setting `key` is shown within this. */
  row(key: string, label: string, control: Child, kind = "field"): HTMLElement {
    return h("div", { class: kind, "data-field": key }, h("span", { "aria-hidden": "true" }, label), control);
  }

  input(label: string, value: string, attributes: Record<string, string>, write: (text: string) => void): HTMLElement {
    const input = h("input", {
      value,
      "aria-label": label,
      "data-key": label,
      spellcheck: "false",
      autocomplete: "off",
      ...attributes,
    });
    input.addEventListener("change", () => write(input.value.trim()));
    return input;
  }

  text(key: KeyOf<string>, label: string, placeholder: string): HTMLElement {
    return this.row(
      key,
      label,
      this.input(label, this.settings[key] ?? "", { placeholder }, (text) => this.set(key, text)),
    );
  }

  number(key: KeyOf<number>, label: string, placeholder: string): HTMLElement {
    const write = (text: string) => this.set(key, /^\d+$/.test(text) ? Number(text) : text);
    return this.row(
      key,
      label,
      this.input(label, String(this.settings[key] ?? ""), { placeholder, inputmode: "numeric" }, write),
    );
  }

  /** A list that is typed with commas between its items. */
  list(key: KeyOf<string[]>, label: string, placeholder: string): HTMLElement {
    const write = (text: string) =>
      this.set(
        key,
        text
          .split(",")
          .map((item) => item.trim())
          .filter(Boolean),
      );
    return this.row(key, label, this.input(label, this.settings[key]?.join(", ") ?? "", { placeholder }, write));
  }

  /** The first option is the default, and so is not written down. */
  select(key: KeyOf<string>, label: string, options: [string, string][]): HTMLElement {
    const usual = options[0]?.[0] ?? "";
    return this.row(
      key,
      label,
      choice(label, options, this.settings[key] ?? usual, (value) => this.set(key, value === usual ? "" : value)),
    );
  }

  toggle(key: KeyOf<boolean>, label: string): HTMLElement {
    const box = h("input", { type: "checkbox", checked: this.settings[key], "data-key": label });
    box.addEventListener("change", () => this.set(key, box.checked));
    return h("div", { "data-field": key }, h("label", { class: "toggle" }, box, label));
  }

  picks(): Pick[] {
    const custom = [...this.catalog.define, ...(this.question.define ?? [])].map((rule) =>
      rule.slice(0, rule.indexOf("=")).trim(),
    );
    return [
      ...custom.map((name) => ({ name, note: "custom" })),
      ...this.catalog.events.map(({ event, count }) => ({ name: event, note: format.count(count) })),
    ];
  }

  /** A button that opens the list of events. */
  picker(content: Child, attributes: Record<string, string>, choose: (selector: string) => void): HTMLElement {
    const open = () =>
      pickEvent(anchor, this.picks(), ({ name, isTyped }) => choose(isTyped ? name : selectorFor(this.question, name)));
    const anchor = button(content, open, {
      "aria-haspopup": "listbox",
      "data-key": attributes["aria-label"],
      ...attributes,
    });
    return anchor;
  }

  event(key: KeyOf<string>, label: string): HTMLElement {
    const name = this.settings[key];
    const pick = this.picker(
      h("bdi", {}, format.shortened(name ?? "Any event", 18)),
      { class: "button event", "aria-label": label, title: name ?? "" },
      (selector) => this.set(key, selector, true),
    );
    return this.row(
      key,
      label,
      h("div", { class: "joined" }, pick, name && iconButton("close", `Clear ${label}`, () => this.set(key, "", true))),
    );
  }

  private tags(key: KeyOf<string[]>, label: string, add: HTMLElement): HTMLElement {
    const items = this.settings[key] ?? [];
    const tag = (item: string) =>
      button(
        [h("bdi", { title: item }, format.shortened(item, 20)), icon("close")],
        () =>
          this.set(
            key,
            items.filter((each) => each !== item),
            true,
          ),
        { class: "tag", "aria-label": `Remove ${item} from ${label}` },
      );
    return this.row(key, label, h("div", { class: "tags" }, items.map(tag), add));
  }

  private append(key: KeyOf<string[]>, item: string): void {
    if (item) this.set(key, [...new Set([...(this.settings[key] ?? []), item])], true);
  }

  events(key: KeyOf<string[]>, label: string): HTMLElement {
    const attributes = { class: "button quiet add", "aria-label": `Add to ${label}` };
    return this.tags(
      key,
      label,
      this.picker([icon("plus"), "Add an event"], attributes, (selector) => this.append(key, selector)),
    );
  }

  /** Typed, with the properties offered, as a dotted path or COL@K is in no list. */
  columns(key: KeyOf<string[]>, label: string): HTMLElement {
    return this.tags(
      key,
      label,
      this.input(label, "", { placeholder: "Add a property", list: "properties" }, (text) => this.append(key, text)),
    );
  }

  /** Conditions, one on each line. */
  lines(key: "where" | "define", label: string, placeholder: string): HTMLElement {
    const area = h(
      "textarea",
      { rows: 1, placeholder, "aria-label": label, "data-key": label, spellcheck: "false" },
      this.question[key]?.join("\n"),
    );
    const write = () => {
      const lines = area.value.split("\n").filter((line) => line.trim());
      this.question[key] = lines.length > 0 ? lines : undefined;
      this.changed(false);
    };
    area.addEventListener("change", write);
    area.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey) return;
      event.preventDefault();
      write();
    });
    return this.row(key, label, area, "field stacked");
  }
}

// The explorer: the address holds the question, and each change of it asks the engine again.

import { KIND_NAMES, analysis } from "../analysis";
import { present } from "../charts/chart";
import { hideTip } from "../charts/tooltip";
import * as format from "../format";
import { type Live, address, pageInAddress } from "../page";
import type { Kind } from "../summary";
import { nothing } from "../ui/card";
import { button, copyButton, icon, switcher } from "../ui/controls";
import { h, keepingFocus, nodes, prose } from "../ui/dom";
import { download } from "../ui/download";
import { topBar } from "../ui/frame";
import { type Answer, Refusal, api, messageOf } from "./api";
import { editor } from "./editor";
import { errorNotice, settingNamedIn } from "./error";
import { Fields } from "./fields";
import {
  type Catalog,
  type Question,
  firstQuestion,
  onlyChange,
  parsed,
  rearrange,
  selectorFor,
  stepNumbers,
} from "./question";
import { openUsers } from "./users";

interface Shown {
  question: Question;
  answer: Answer;
  isPartial: boolean;
}

/** The headline's table came whole, so a summary that cut it short does not replace it. */
function uncut(detail: Answer, headline: Answer | undefined): Answer {
  const whole = detail.cut?.find((table) => headline?.tables[table]);
  if (!whole) return detail;
  const warnings = detail.receipt.warnings.filter((text) => !text.includes(`rows of \`${whole}\``));
  return {
    ...detail,
    tables: { ...detail.tables, ...headline?.tables },
    cut: detail.cut?.filter((table) => table !== whole),
    receipt: { ...detail.receipt, warnings },
  };
}

export class Explorer {
  private readonly panel = h("aside", { class: "editor", "aria-label": "Question" });
  private readonly results = h("div", { class: "results" });
  private readonly main = h("main", {}, this.results);
  private readonly tools = h("div", { class: "tools" });
  private readonly page = pageInAddress(() => this.draw());
  /** The last question of each kind, so that a look at another kind loses nothing. */
  private readonly drafts = new Map<Kind, Question>();
  private question: Question;
  private askedText = "";
  private request = new AbortController();
  private shown: Shown | undefined;

  constructor(private readonly catalog: Catalog) {
    this.question = firstQuestion("funnel", catalog);
    const events = catalog.events.reduce((sum, { count }) => sum + count, 0);
    const subject = `${catalog.input} · ${format.plural(events, "events")} of ${format.plural(catalog.events.length, "types")}`;
    const properties = h(
      "datalist",
      { id: "properties" },
      catalog.properties.map((value) => h("option", { value })),
    );
    document.body.append(topBar(subject, this.tools), h("div", { class: "layout" }, this.panel, this.main), properties);
    document.title = `${catalog.input} · Eventrail`;
    addEventListener("popstate", () => this.followAddress());
    this.followAddress();
  }

  private followAddress(): void {
    const text = address().get("q");
    const question = text === null ? firstQuestion("funnel", this.catalog) : parsed(text);
    this.question = question ?? this.question;
    this.drawEditor();
    if (!question)
      this.refuse(
        new Refusal("The address does not hold a whole question.\nIt may have been cut short when it was copied."),
      );
    else if (JSON.stringify(question) === this.askedText) this.draw();
    else void this.ask();
  }

  private changed(isReshaped: boolean): void {
    const text = JSON.stringify(this.question);
    if (text !== this.askedText) {
      const before = parsed(this.askedText);
      const next = before?.kind === this.question.kind ? address() : new URLSearchParams();
      // Regions are named by their steps' numbers.
      if (String(before?.settings.step) !== String(this.question.settings.step)) next.delete("open");
      next.set("q", text);
      history.pushState(null, "", `#${next.toString()}`);
      void this.ask();
    }
    if (isReshaped) this.drawEditor();
  }

  private drawEditor(): void {
    const switchTo = (kind: string) => {
      this.drafts.set(this.question.kind, this.question);
      const { where, define } = this.question;
      const draft = this.drafts.get(kind as Kind) ?? firstQuestion(kind as Kind, this.catalog);
      this.question = { ...draft, where, define: define ?? draft.define };
      this.changed(true);
    };
    const fields = new Fields(this.question, this.catalog, (isReshaped) => this.changed(isReshaped));
    const content = nodes([
      switcher("Kind of question", Object.entries(KIND_NAMES), this.question.kind, switchTo),
      editor(fields),
    ]);
    // A field that commits as it loses the focus must finish losing it before it is replaced.
    setTimeout(() => {
      const wasOpen = this.panel.querySelector("details")?.open ?? false;
      const [error, field] = [
        this.panel.querySelector(".error"),
        this.panel.querySelector<HTMLElement>("[data-field]:has(> .error)"),
      ];
      keepingFocus(() => this.panel.replaceChildren(...content));
      for (const details of this.panel.querySelectorAll("details")) details.open ||= wasOpen;
      if (error) this.fieldNamed(field?.dataset.field)?.append(error);
    });
  }

  private fieldNamed(key: string | undefined): HTMLElement | undefined {
    return [...this.panel.querySelectorAll<HTMLElement>("[data-field]")].find((field) => field.dataset.field === key);
  }

  private obstacleTo({ kind, settings }: Question): string | undefined {
    if (this.catalog.events.length === 0) return "The input has no events. `eventrail inspect` shows what it holds.";
    if (kind === "pattern" && !settings.pattern) return "Type a pattern to begin.";
    if (kind === "funnel" && !settings.step?.length)
      return "Add a step to begin. With one step, you see what comes before and after it.";
    return undefined;
  }

  private async ask(): Promise<void> {
    this.request.abort();
    const { signal } = (this.request = new AbortController());
    const question = structuredClone(this.question);
    this.askedText = JSON.stringify(question);
    document.querySelectorAll(".error").forEach((error) => error.remove());
    const obstacle = this.obstacleTo(question);
    if (obstacle) {
      this.shown = undefined;
      this.setState("answered");
      return present(this.results, nothing(prose(obstacle)));
    }
    this.setState("asking");
    try {
      for (const part of ["headline", "detail"] as const) {
        const answer = await api[part](question, signal);
        if (signal.aborted) return;
        const isPartial = part === "headline";
        this.shown = { question, answer: isPartial ? answer : uncut(answer, this.shown?.answer), isPartial };
        this.draw();
        this.setState(isPartial ? "detailing" : "answered");
      }
    } catch (error) {
      if (!signal.aborted) this.refuse(error);
    }
  }

  private setState(state: "asking" | "detailing" | "answered" | "refused"): void {
    document.body.dataset.state = state;
    this.results.ariaBusy = String(state === "asking");
    // What is in sight then belongs to an earlier question.
    const isStale = state === "refused" || state === "asking" || !this.shown;
    this.results.inert = state === "refused";
    this.tools.querySelectorAll("button").forEach((each) => (each.disabled = isStale));
  }

  /** Shows an error beside the field that it is about, or else above the results. */
  private refuse(error: unknown): void {
    const message = messageOf(error);
    const keys = [
      error instanceof Refusal ? error.field : undefined,
      settingNamedIn(message),
      error instanceof Refusal && error.isAboutQuestion ? onlyChange(this.shown?.question, this.question) : undefined,
    ];
    const field = keys.map((key) => this.fieldNamed(key)).find(Boolean);
    const notice = errorNotice(message);
    document.querySelectorAll(".error").forEach((earlier) => earlier.remove());
    if (field) field.append(notice);
    else this.main.prepend(notice);
    field?.closest("details")?.setAttribute("open", "");
    notice.scrollIntoView({ block: "nearest" });
    // Asking the same again may then succeed.
    this.askedText = JSON.stringify({ ...this.question, isRefused: true });
    this.setState("refused");
  }

  private draw(): void {
    if (!this.shown) return;
    const { question, answer, isPartial } = this.shown;
    const live: Live = {
      isPartial,
      listUsers: (title, selection) => {
        hideTip();
        openUsers(question, title, selection);
      },
      insertStep: (event, afterStep) => {
        this.question = structuredClone(question);
        const { settings } = this.question;
        rearrange(settings, stepNumbers(settings).toSpliced(afterStep, 0, selectorFor(this.question, event)));
        this.changed(true);
        scrollTo(0, 0);
      },
    };
    const saveReport = () =>
      void api.report(question).then(
        (page) => download(`${question.kind}.html`, page),
        (error) => this.refuse(error),
      );
    const save = button([icon("download"), "Save as report"], saveReport, { class: "button primary" });
    this.tools.replaceChildren(
      copyButton("Command", answer.command),
      copyButton("Pipeline YAML", answer.pipeline),
      save,
    );
    present(
      this.results,
      h("h1", { class: "unseen" }, KIND_NAMES[question.kind]),
      analysis(answer, { ...this.page, live }),
    );
  }
}

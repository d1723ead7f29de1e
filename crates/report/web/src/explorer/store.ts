// All of the explorer's state. The address holds the question and the view, and each change of it asks the engine again.

import { Address } from "../address";
import type { Selection } from "../page";
import type { Kind } from "../summary";
import { type Answer, type Kept, Refusal, api, messageOf } from "./api";
import type { Catalog } from "./catalog";
import { settingNamedIn } from "./error";
import { type Listed, type Question, changes, parsed } from "./question";
import { dropUnusedSelectors } from "./selectors";
import { suggestion } from "./suggestions";

/** A chosen group outlasts a change of these alone, as they leave the groups as they were. */
const KEEPS_GROUP = /^(within|step_within|metric|periods|context_\w+|split_event|exclude\w*)$/;

interface Failure {
  message: string;
  /** The settings that it may be about, the likeliest first. */
  fields: string[];
}

export class Store {
  readonly address = new Address(() => this.follow());
  /** Undefined on the first screen. */
  question: Question | undefined;
  /** It belongs to an earlier question while a newer one is being asked, or was refused. */
  shown: { question: Question; answer: Answer; isPartial: boolean } | undefined;
  phase: "asking" | "detailing" | "answered" | "refused" = "answered";
  failure: Failure | undefined;
  /** The last question of each kind, so that a look at another kind loses nothing. */
  private readonly drafts = new Map<Kind, Question>();
  private askedText: string | null = null;
  private request = new AbortController();
  private headline: Promise<Answer> | undefined;

  constructor(
    readonly catalog: Catalog,
    public kept: Kept,
    private readonly changed: () => void,
  ) {}

  /** What the reader has opened or chosen in the answer. */
  get view(): Record<string, string> {
    return Object.fromEntries(this.address.entries().filter(([key]) => key !== "q" && key !== "users"));
  }

  /** The number whose users are listed. */
  get selection(): Selection | undefined {
    try {
      return (JSON.parse(this.address.get("users") ?? "null") as Selection | null) ?? undefined;
    } catch {
      return undefined;
    }
  }

  /** What must be given before there is anything to ask. */
  get obstacle(): string | undefined {
    const { kind, settings } = this.question ?? {};
    if (kind === "pattern" && !settings?.pattern) return "Type a pattern to begin.";
    if (kind === "funnel" && !settings?.step?.length)
      return "Add a step to begin. With one step, you see what comes before and after it.";
    return undefined;
  }

  /** The answer to the present question, once it is there. */
  answered(): Promise<Answer> {
    return this.headline ?? Promise.reject(new Error("nothing has been asked"));
  }

  /** With no question, it goes to the first screen. */
  open(question?: Question, view: Record<string, string> = {}): void {
    this.address.change({ q: question ? JSON.stringify(question) : null, ...view }, true);
  }

  edit(change: (question: Question) => void): void {
    if (!this.question) return;
    const next = structuredClone(this.question);
    change(next);
    dropUnusedSelectors(next);
    const keys = changes(this.question, next);
    if (keys.length === 0 && this.phase !== "refused") return;
    const hasOtherSteps = keys.includes("step");
    this.address.change({
      q: JSON.stringify(next),
      ...(!keys.every((key) => KEEPS_GROUP.test(key)) && { group: null, period: null, cohorts: null }),
      // Regions are named by their steps' numbers.
      ...(hasOtherSteps && { open: null, goal: null }),
    });
  }

  /** The filters and the audience go along to the other kind of question. */
  switchTo(kind: Kind, audience: Listed | undefined = this.question?.audience): void {
    const now = this.question;
    if (now) this.drafts.set(now.kind, now);
    const draft = this.drafts.get(kind) ?? { kind, settings: suggestion(kind, this.catalog).settings };
    const define = [...new Set([...(now?.define ?? []), ...(draft.define ?? [])])];
    const next = { ...draft, where: now?.where, derive: now?.derive, define, audience };
    dropUnusedSelectors(next);
    this.open(next);
  }

  async keep(name: string, question?: Question): Promise<void> {
    this.kept = await api.keep(name, question);
    this.changed();
  }

  /** For what fails beside the question, such as a download. */
  readonly complain = (error: unknown): void => {
    this.failure = { message: messageOf(error), fields: [] };
    this.changed();
  };

  follow(): void {
    const text = this.address.get("q");
    // After a refusal, asking the same again may succeed.
    if (text !== this.askedText || this.phase === "refused") {
      this.askedText = text;
      this.question = text === null ? undefined : parsed(text);
      void this.ask();
      if (text !== null && !this.question)
        this.complain("The address does not hold a whole question.\nIt may have been cut short when it was copied.");
    }
    this.changed();
  }

  private async ask(): Promise<void> {
    this.request.abort();
    const [{ question }, { signal }] = [this, (this.request = new AbortController())];
    [this.failure, this.headline, this.phase] = [undefined, undefined, "asking"];
    if (!question || this.obstacle) {
      [this.shown, this.phase] = [undefined, "answered"];
      return;
    }
    try {
      this.headline = api.answer("headline", question, signal);
      for (const isPartial of [true, false]) {
        const answer = await (isPartial ? this.headline : api.answer("detail", question, signal));
        if (signal.aborted) return;
        [this.shown, this.phase] = [{ question, answer, isPartial }, isPartial ? "detailing" : "answered"];
        this.changed();
      }
    } catch (error) {
      if (signal.aborted) return;
      [this.failure, this.phase] = [this.failureOf(error, question), "refused"];
      this.changed();
    }
  }

  private failureOf(error: unknown, question: Question): Failure {
    const message = messageOf(error);
    if (!(error instanceof Refusal && error.isAboutQuestion)) return { message, fields: [] };
    const changed = this.shown ? changes(this.shown.question, question) : [];
    const fields = [error.field, settingNamedIn(message), changed.length === 1 ? changed[0] : undefined];
    return { message, fields: fields.filter((field) => field !== undefined) };
  }
}

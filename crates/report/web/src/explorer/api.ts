// Calls to the server, which the token in the page's address unlocks.

import type { Selection } from "../page";
import type { Row, Summary } from "../summary";
import { type Question, asked } from "./question";

export interface Answer extends Summary {
  pipeline: string;
}

export interface Users {
  total: number;
  rows: (Row & { user_id: string })[];
}

export interface Explained {
  total: number;
  /** `skipped` counts the rows left out just before this one. */
  rows: { time: string; event: string; session: number | null; note: string | null; skipped: number }[];
  reasons: string[];
}

export class Refusal extends Error {
  constructor(
    message: string,
    /** False if it was the server that failed, or another tab that took it over. */
    readonly isAboutQuestion = false,
    /** The setting at fault, if the server could tell. */
    readonly field?: string,
  ) {
    super(message);
  }
}

async function post(route: string, question: Question, more: object, signal?: AbortSignal): Promise<Response> {
  const body = JSON.stringify({ question: asked(question), ...more });
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body, signal };
  const response = await fetch(`/api/${route}${location.search}`, request).catch(() => {
    throw new Refusal(
      "The explorer's server has stopped.\nRun `eventrail explore` again, and open the address that it prints.",
    );
  });
  if (response.ok) return response;
  if (response.status === 403)
    throw new Refusal("This page's token is no longer valid.\nOpen the address that `eventrail explore` printed.");
  const { error, field } = (await response.json()) as { error: string; field: string | null };
  throw new Refusal(error, response.status === 422, field ?? undefined);
}

const json = async <T>(response: Promise<Response>) => (await (await response).json()) as T;

export const api = {
  headline: (question: Question, signal: AbortSignal) => json<Answer>(post("headline", question, {}, signal)),
  detail: (question: Question, signal: AbortSignal) => json<Answer>(post("detail", question, {}, signal)),
  users: (question: Question, selection: Selection, signal: AbortSignal) =>
    json<Users>(post("users", question, { selection }, signal)),
  explain: (question: Question, user: string, signal: AbortSignal) =>
    json<Explained>(post("explain", question, { user }, signal)),
  report: async (question: Question) => (await post("report", question, {})).blob(),
};

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

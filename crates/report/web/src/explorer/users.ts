// The drawer that lists the users behind a number, and explains one of them.

import * as format from "../format";
import type { Selection } from "../page";
import { nothing, waiting } from "../ui/card";
import { button, icon, iconButton } from "../ui/controls";
import { type Child, h, nodes, prose } from "../ui/dom";
import { downloadCsv } from "../ui/download";
import { type Explained, type Users, api, messageOf } from "./api";
import { errorNotice } from "./error";
import type { Question } from "./question";

function timeline(user: string, { rows, reasons, total }: Explained): Child {
  const items = rows.map((row, index) => {
    const before = rows[index - 1];
    const isNewDay = row.time.slice(0, 10) !== before?.time.slice(0, 10);
    const isNewSession = row.session !== before?.session;
    const gap =
      before &&
      !isNewSession &&
      row.skipped === 0 &&
      `+${format.duration((Date.parse(row.time) - Date.parse(before.time)) / 1000)}`;
    return [
      row.skipped > 0 && h("li", { class: "divider" }, `${format.plural(row.skipped, "events")} not shown`),
      (isNewDay || isNewSession) &&
        h("li", { class: "divider" }, format.date(row.time), row.session !== null && ` · session ${row.session}`),
      h(
        "li",
        { class: row.note ? "row marked" : "row" },
        h("time", { datetime: row.time, title: format.moment(row.time) }, row.time.slice(11, 19)),
        h("span", { class: "what" }, h("bdi", {}, row.event), row.note && h("span", { class: "remark" }, row.note)),
        h("span", { class: "note" }, gap),
      ),
    ];
  });
  const offset = rows[0] ? `, in ${format.moment(rows[0].time).replace(/.* /, "")}` : "";
  const shown = rows.length < total ? `${format.count(rows.length)} of ` : "";
  return [
    h("h2", {}, h("bdi", {}, user)),
    h("p", { class: "note" }, `${shown}${format.plural(total, "events")}${offset}`),
    reasons.length > 0 &&
      h(
        "div",
        { class: "reasons" },
        reasons.map((reason) => h("p", {}, prose(reason))),
      ),
    h("ol", { class: "timeline" }, items),
  ];
}

export function openUsers(question: Question, title: string, selection: Selection): void {
  const list = h("div", { class: "user-list" }, waiting());
  const story = h("div", { class: "story", tabindex: 0, role: "region", "aria-label": "Timeline" });
  const [note, tools] = [h("p", { class: "note" }), h("div", { class: "tools" })];
  const header = h(
    "header",
    {},
    h("div", {}, h("h2", {}, title), note),
    tools,
    iconButton("close", "Close the list", () => drawer.close()),
  );
  const drawer = h(
    "dialog",
    { class: "drawer", "aria-label": title },
    header,
    h("div", { class: "panes" }, list, story),
  );
  let request = new AbortController();

  function load<T>(into: HTMLElement, call: (signal: AbortSignal) => Promise<T>, draw: (answer: T) => Child): void {
    request.abort();
    const { signal } = (request = new AbortController());
    const show = (content: Child) => signal.aborted || into.replaceChildren(...nodes([content]));
    show(waiting());
    call(signal)
      .then(draw)
      .then(show, (error) => show(errorNotice(messageOf(error))));
  }

  function listed({ rows, total }: Users): Child {
    const unit = question.settings.count ?? "users";
    note.textContent =
      format.plural(total, unit) + (rows.length < total ? `; the first ${format.count(rows.length)} are listed` : "");
    tools.append(button([icon("download"), "CSV"], () => downloadCsv("users", rows), { class: "button quiet save" }));
    story.append(nothing("Choose a user to see their events, and why they were counted so."));
    return [...new Set(rows.map((row) => row.user_id))].map((user) => {
      const explain = () => {
        list.querySelector("[aria-current]")?.removeAttribute("aria-current");
        item.setAttribute("aria-current", "true");
        load(
          story,
          (signal) => api.explain(question, user, signal),
          (explained) => timeline(user, explained),
        );
      };
      const item = button(h("bdi", {}, user), explain, { class: null, title: user });
      return item;
    });
  }

  list.addEventListener("keydown", (event) => {
    const side = ({ ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" } as const)[event.key];
    const next = side && document.activeElement?.[side];
    if (!(next instanceof HTMLElement)) return;
    event.preventDefault();
    next.focus();
    next.click();
  });
  const close = () => drawer.close();
  addEventListener("popstate", close);
  drawer.addEventListener("click", (event) => event.target === drawer && close());
  drawer.addEventListener("close", () => {
    removeEventListener("popstate", close);
    request.abort();
    drawer.remove();
  });
  document.body.append(drawer);
  drawer.showModal();
  load(list, (signal) => api.users(question, selection, signal), listed);
}

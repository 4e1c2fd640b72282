// The screens that show many rows: search, sure guesses, doubts and history.

import {
  badges,
  button,
  counted,
  empty,
  fill,
  form,
  h,
  heading,
  key,
  likelihood,
  number,
} from "./elements.js";
import { attempt, call, save, state } from "./server.js";

/** What was typed on each screen, which is still there after a visit to one of its rows. */
const memory = {
  query: "",
  label: "",
  sure: 0,
  history: { show: "answers", label: "", containing: "", start: 0 },
};

const seen = (line) => ({ row: line.row, step: line.entry?.step ?? 0 });
const rowName = (line) => h("span.muted", "Row ", h("bdi", line.id));
const opener = (line, back, text) =>
  h("a.open", { href: `#row/${line.row}/${back}`, "aria-label": `${text} row ${line.id}` }, text);
const excerpt = (line) => h("span.excerpt", { dir: "auto" }, line.text);

/** Rows with tick boxes, between which the arrow keys move. */
function tickList(lines, back, checked, onchange) {
  const boxes = lines.map(() => h("input", { type: "checkbox", checked, onchange }));
  const onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || !boxes.includes(event.target)) return;
    boxes[boxes.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  };
  const items = lines.map((line, place) =>
    h(
      "li",
      h("label", boxes[place], excerpt(line)),
      h("span.aside", line.entry && badges(line.entry.labels), opener(line, back, "Open")),
    ),
  );
  const where = (wanted) => lines.filter((_, place) => boxes[place].checked === wanted);
  return {
    element: h("ul.rows", { onkeydown }, items),
    boxes,
    ticked: () => where(true),
    unticked: () => where(false),
  };
}

export async function searchScreen() {
  const query = h("input.wide", {
    type: "search",
    dir: "auto",
    value: memory.query,
    placeholder: "A word, or a sentence like those that you want",
    "aria-label": "Search the rows",
  });
  const results = h("div");

  async function search() {
    memory.query = query.value;
    if (!query.value.trim()) return fill(results);
    const lines = await call("search", { query: query.value });
    if (!lines.length) return fill(results, empty("No row has that. Try another word."));
    const name = h("input", {
      list: "known",
      dir: "auto",
      required: true,
      maxLength: 200,
      value: memory.label,
      placeholder: "A label, old or new",
      "aria-label": "The label to give",
    });
    const give = h("button.primary");
    const update = () => {
      give.disabled = !list.ticked().length;
      fill(give, `Label ${counted(list.ticked().length, "ticked row")}`);
    };
    const list = tickList(lines, "search", false, update);
    const submit = () => {
      const labels = [(memory.label = name.value)];
      const content = { rows: list.ticked().map(seen), labels, new: labels, source: "search" };
      save("answer", content, state.redraw);
    };
    update();
    const known = h(
      "datalist",
      { id: "known" },
      state.status.labels.map((label) => h("option", { value: label.name })),
    );
    fill(results, form("hits", submit, list.element, h("div.bar-of-actions", name, known, give)));
  }

  await search();
  const how = state.status.usesMeaning ? "by word or by meaning" : "by word";
  return {
    content: [
      heading(
        "Search",
        `Find rows ${how}, and tick those that share a label. A few examples are enough to start a rare one.`,
      ),
      form("filters", () => attempt(search), query, h("button.plain", "Search")),
      results,
    ],
    focus: query,
  };
}

export async function confirmScreen() {
  const groups = await call("sure");
  const title = "Confirm sure guesses";
  if (!groups.length) {
    return {
      content: [
        heading(title),
        empty(
          "The model is not sure of any unlabelled row yet. ",
          h("a", { href: "#label" }, "Label some more"),
          ", and come back.",
        ),
      ],
    };
  }
  const group = groups[memory.sure % groups.length];
  const confirm = h("button.primary");
  const update = () => {
    const count = list.ticked().length;
    fill(confirm, count ? `Confirm ${counted(count, "row")} ` : "None is right ", key("Enter"));
  };
  const list = tickList(group.lines, "confirm", true, update);
  const another = () => (memory.sure++, scrollTo(0, 0), state.redraw());
  const submit = () => {
    const rejected = list.unticked().map((line) => line.row);
    save(
      "answer",
      { rows: list.ticked().map(seen), labels: group.labels, source: "batch", rejected },
      another,
    );
  };
  // Rows must not be confirmed unseen: by a key that is held down, or below the window's edge.
  function onKey(event) {
    if (event.key !== "Enter" || event.repeat) return event.key === "Enter";
    const edge = innerHeight - document.querySelector("footer").offsetHeight;
    const hidden = list.element.getBoundingClientRect().bottom - edge;
    if (hidden < 1 || !list.boxes.includes(event.target)) return false;
    scrollBy(0, Math.min(hidden + 70, 0.8 * edge));
    return true;
  }
  update();
  return {
    content: [
      heading(
        title,
        "Untick any row that does not belong. It will come up by itself under “Label”.",
      ),
      h(
        "p.question",
        "Are these all ",
        badges(group.labels),
        " ?",
        h("span.muted", `The model is at least ${likelihood(group.probability)} sure.`),
      ),
      form(
        "sure",
        submit,
        list.element,
        h(
          "div.bar-of-actions",
          confirm,
          groups.length > 1 && button("Show another label", another),
        ),
      ),
    ],
    focus: list.boxes[0],
    onKey,
  };
}

export async function doubtsScreen() {
  const { doubts, total, estimated_wrong: wrong, confused } = await call("doubts");
  const items = doubts.map(({ line, likelier, reason }) => {
    const give = (labels) => () =>
      save("answer", { rows: [seen(line)], labels, source: "review" }, state.redraw);
    return h(
      "li.card",
      h("p.origin", rowName(line), h("span", reason)),
      h("p", excerpt(line)),
      h(
        "div.actions",
        button(["Keep ", badges(line.entry.labels)], give(line.entry.labels)),
        (likelier.length > 0 || state.status.multilabel) &&
          button(["Change to ", badges(likelier)], give(likelier)),
        opener(line, "doubts", "Open"),
      ),
    );
  });
  const estimate =
    wrong > 0 &&
    `It reckons that about ${counted(wrong, "label")} of ${number(state.status.labelled)} may be wrong. `;
  return {
    content: [
      heading(
        "Doubts",
        "The model checks each label against all the others. ",
        estimate,
        "You have the last word.",
      ),
      items.length ? h("ul.doubts", items) : empty("No label looks doubtful now."),
      total > items.length && h("p.muted", `${number(total - items.length)} more will follow.`),
      confused.length > 0 && [
        h("h3.later", "Labels that are hard to tell apart"),
        h(
          "p.muted",
          "If two mean the same, merge them under ",
          h("a", { href: "#labels" }, "Edit labels"),
          ".",
        ),
        confused.map(([first, second]) => h("p", badges([first]), " and ", badges([second]))),
      ],
    ],
    focus: items[0]?.querySelector("button"),
    onKey: (event) => event.key === "Enter" && event.repeat,
  };
}

export async function historyScreen() {
  const filters = memory.history;
  const names = state.status.labels.map((label) => label.name);
  if (!names.includes(filters.label)) filters.label = "";
  const results = h("div");
  let turn = 0;

  async function show(changes = {}) {
    Object.assign(filters, changes);
    const mine = ++turn;
    const { lines, total, page_size: size } = await call("history", filters);
    if (mine !== turn) return;
    if (!lines.length && filters.start) return show({ start: 0 });
    const move = (text, start) =>
      button(text, () =>
        attempt(() => show({ start })).then(() => results.querySelector("a")?.focus()),
      );
    const items = lines.map((line) =>
      h(
        "li",
        h("div", excerpt(line), h("small.muted", "Row ", h("bdi", line.id), when(line.entry))),
        h("span.aside", badges(line.entry.labels), opener(line, "history", "Change")),
      ),
    );
    fill(
      results,
      items.length ? h("ul.rows", items) : empty("There is nothing here yet."),
      total > size &&
        h(
          "div.actions",
          filters.start > 0 && move("Later", filters.start - size),
          filters.start + size < total && move("Earlier", filters.start + size),
          h(
            "span.muted",
            `${number(filters.start + 1)} to ${number(filters.start + lines.length)} of ${number(total)}`,
          ),
        ),
    );
  }

  const changed = (name) => (event) =>
    attempt(() => show({ [name]: event.target.value, start: 0 }));
  const select = (name, title, options) =>
    h(
      "select",
      { onchange: changed(name), "aria-label": title },
      options.map(([value, text]) =>
        h("option", { value, selected: value === filters[name] }, text),
      ),
    );
  const containing = h("input.wide", {
    type: "search",
    dir: "auto",
    value: filters.containing,
    oninput: changed("containing"),
    placeholder: "Words, or a row's id",
    "aria-label": "Filter by text",
  });
  await show();
  return {
    content: [
      heading("History", "Your answers, the latest first. Any of them can be changed."),
      h(
        "div.filters",
        containing,
        select("show", "Which rows", [
          ["answers", "My answers"],
          ["skipped", "Skipped rows"],
          ["file", "Labels from the file"],
        ]),
        select("label", "Which label", [["", "Any label"], ...names.map((name) => [name, name])]),
      ),
      results,
    ],
    focus: containing,
  };
}

function when({ time, source }) {
  const moment =
    time && new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return [moment && ` · ${moment}`, source === "batch" && " · a confirmed guess"];
}

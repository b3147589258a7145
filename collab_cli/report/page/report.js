"use strict";

const PAGE_SIZE = 50;

// Strings become text nodes, so nothing from a run is ever read as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function list(title, texts) {
  if (!texts.length) return [];
  return [element("h4", "", title), element("ol", "", ...texts.map((text) => element("li", "", text)))];
}

function questionCell(question) {
  const more = [
    ...list("Wordings", question.wordings),
    ...list("Rejected wordings", question.rejected),
    ...Object.entries(question.outputs).flatMap(([name, texts]) => list(`Outputs: ${name}`, texts)),
  ];
  return element("td", "",
    element("div", "note", [question.id, question.subject].filter(Boolean).join(" · ")),
    element("div", "question", [question.question, ...question.choices].join("\n")),
    question.error && element("div", "warning", `Failed: ${question.error}`),
    more.length && element("details", "", element("summary", "", question.wordings.length ? "Wordings and outputs" : "Outputs"), ...more));
}

function resultCell(result) {
  if (!result) return element("td");
  const [prediction, correct, confidence, votes, route, sources, abstained] = result;
  const [look, mark] =
    correct === null ? ["", ""] :
    correct === 1 ? ["right", "✓ "] :
    correct === 0 ? ["wrong", "✗ "] : ["partly", `${Math.round(correct * 100)}% right `];
  const notes = [
    confidence !== null && `confidence ${confidence.toFixed(2)}`,
    votes.sort((a, b) => b[1] - a[1]).map(([answer, count]) => `${answer}\u00a0×${count}`).join(", "),
    route,
    ...sources,
  ];
  return element("td", look, mark + (prediction ?? (abstained ? "(abstained)" : correct ? "" : "(no answer)")),
    ...notes.filter(Boolean).map((note) => element("div", "note", note)));
}

function searchText(question) {
  const predictions = Object.values(question.results).map(([prediction]) => prediction);
  const { id, subject, answers, choices, wordings } = question;
  return [id, subject, question.question, answers, choices, wordings, predictions].flat().join("\n").toLowerCase();
}

function listQuestions(root) {
  const { methods, baselines, questions } = JSON.parse(root.querySelector("script").textContent);
  const [method, outcome, search, previous, next] = root.querySelectorAll("[name]");
  const score = (question, name) => question.results[name]?.[1] ?? NaN;
  const change = (question) => score(question, method.value) - score(question, baselines[method.value]);
  const outcomes = {
    all: () => true,
    fixed: (question) => change(question) > 0,
    broken: (question) => change(question) < 0,
    wrong: (question) => score(question, method.value) < 1,
    right: (question) => score(question, method.value) === 1,
    failed: (question) => question.error !== null,
  };
  let shown = questions;

  function turnTo(start) {
    const end = Math.min(start + PAGE_SIZE, shown.length);
    root.querySelector("tbody").replaceChildren(...shown.slice(start, end).map((question) =>
      element("tr", "", questionCell(question), element("td", "", question.answers.join(" | ")),
        ...methods.map((name) => resultCell(question.results[name])))));
    root.querySelector("[role=status]").textContent =
      shown.length ? `${start + 1}–${end} of ${shown.length.toLocaleString("en")}` : "No questions match";
    previous.disabled = start === 0;
    next.disabled = end === shown.length;
    previous.onclick = () => turnTo(start - PAGE_SIZE);
    next.onclick = () => turnTo(end);
    if (root.getBoundingClientRect().top < 0 && root.contains(document.activeElement)) root.scrollIntoView();
  }

  function filter() {
    const words = search.value.trim().toLowerCase();
    const found = words ? questions.filter((q) => (q.text ??= searchText(q)).includes(words)) : questions;
    for (const option of outcome.options) {
      option.textContent = `${option.value} (${found.filter(outcomes[option.value]).length.toLocaleString("en")})`;
    }
    shown = found.filter(outcomes[outcome.value]);
    turnTo(0);
  }

  const order = new Intl.Collator("en", { numeric: true });
  questions.sort((a, b) => order.compare(a.id, b.id));
  root.querySelector("thead").append(
    element("tr", "", ...["question", "gold answer", ...methods].map((name) => element("th", "", name))));
  method.append(...methods.map((name) => new Option(baselines[name] ? `${name} vs ${baselines[name]}` : name, name)));
  method.value = methods.findLast((name) => baselines[name]) ?? methods[0];
  outcome.append(...Object.keys(outcomes).map((name) => new Option(name, name)));
  method.onchange = outcome.onchange = search.oninput = filter;
  filter();
}

document.querySelectorAll(".questions").forEach(listQuestions);

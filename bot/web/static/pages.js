// What the pages gain from a script. Each of them works without it.
"use strict";

const REFRESH_MS = 2000;
const turns = document.getElementById("turns");
const box = document.querySelector(".composer [name=question]");
let isAsking = false;

document.documentElement.classList.add("has-script");

// The conversation. All HTML comes from our server, which has escaped every text in it.

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const events = (unread + piece.value).split("\n\n");
    unread = events.pop();
    for (const event of events) {
      const [, name, data] = event.match(/^event: (.*)\ndata: (.*)$/);
      yield [name, JSON.parse(data).html];
    }
  }
}

function addPendingTurn(question) {
  const turn = element("article", "turn");
  const [columns, card] = [element("div", "columns"), element("div", "card")];
  const [step, draft] = [element("p", "quiet step", "Looking…"), element("div", "draft prose")];
  turn.setAttribute("aria-busy", "true");
  if (question) turn.append(element("h2", "question", question));
  card.append(step, draft);
  columns.append(card);
  turn.append(columns);
  turns.querySelectorAll(":scope > .offer").forEach((old) => old.remove());
  turns.append(turn);
  turn.scrollIntoView();
  return { turn, step, draft };
}

function showMarks(within) {
  for (const passage of within.querySelectorAll(".passage")) {
    const mark = passage.querySelector("mark");
    if (mark && mark.offsetTop > passage.clientHeight / 2) passage.scrollTop = mark.offsetTop - 24;
  }
}

function finish(pending, html) {
  pending.insertAdjacentHTML("afterend", html);
  pending.remove();
  const added = turns.lastElementChild;
  const question = pending.querySelector(".question");
  if (question && added.querySelector("[role=status]:not(.turn *)")) added.prepend(question);
  if (added.matches(".turn")) {
    document.querySelectorAll(".opening").forEach((each) => each.remove());
    if (location.pathname !== turns.dataset.address) history.replaceState(null, "", turns.dataset.address);
  }
  showMarks(added);
  added.scrollIntoView();
  return !added.querySelector(".problem");
}

// Returns false if the question got no reply, and should go back into the box.
async function ask(form, fields) {
  const { turn, step, draft } = addPendingTurn(fields.get("question"));
  try {
    const headers = { Accept: "text/event-stream" };
    const response = await fetch(form.action, { method: "POST", body: fields, headers });
    if (!response.headers.get("Content-Type")?.startsWith(headers.Accept)) {
      // A whole page, which says why the question was refused or that the sign-in has expired.
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const offer = element("div", "offer");
      const said = page.querySelector(".alone") ?? page.querySelector(".problem");
      offer.append(said ?? element("p", "notice problem", `The server answered ${response.status}. Try again.`));
      turn.replaceWith(offer);
      return false;
    }
    for await (const [name, html] of eventsOf(response)) {
      if (name === "done") return finish(turn, html);
      (name === "step" ? step : draft).innerHTML = html;
    }
  } catch (error) {
    if (!(error instanceof TypeError)) throw error; // That is how `fetch` reports the network.
  }
  const lost = "The connection was lost. Reload to see whether the answer arrived, or ask again.";
  finish(turn, `<div class="offer"><p class="notice problem" role="alert">${lost}</p></div>`);
  return false;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!box || !form.matches(".asks")) return;
  event.preventDefault();
  if (isAsking) return; // What was typed meanwhile stays in the box.
  const fields = new URLSearchParams(new FormData(form, event.submitter));
  const typed = box.form === form ? box.value : "";
  if (typed) box.value = "";
  box.focus({ preventScroll: true });
  isAsking = true;
  try {
    if (!(await ask(form, fields))) box.value ||= typed;
  } finally {
    isAsking = false;
  }
});

// A vote or a citation loads the page anew, and what was typed so far must outlast that.
if (box) {
  box.value ||= sessionStorage.getItem(turns.dataset.address) ?? "";
  sessionStorage.removeItem(turns.dataset.address);
}
showMarks(document);

// Back, as from a citation, returns to the same place. Otherwise the page opens at its last turn.

if (turns) {
  const key = () => `place in ${location.pathname}${location.search}`;
  const isBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  const [id, top] = (isBack && JSON.parse(sessionStorage.getItem(key()))) || [];
  const left = document.getElementById(id);
  history.scrollRestoration = "manual";
  if (left) {
    left.tabIndex = -1;
    left.focus({ preventScroll: true }); // Or the box would take the focus, and scroll.
    scrollBy(0, left.getBoundingClientRect().top - top);
  } else {
    (turns.querySelector(".turn .offer") ?? turns.lastElementChild)?.scrollIntoView();
  }
  addEventListener("pagehide", () => {
    const turn = [...turns.children].find((each) => each.getBoundingClientRect().bottom > 0);
    if (turn) sessionStorage.setItem(key(), JSON.stringify([turn.id, turn.getBoundingClientRect().top]));
    if (box) sessionStorage.setItem(turns.dataset.address, box.value);
  });
}

// The progress of a sync or a run. The server marks the parts that may change, and those that still do.

async function refresh() {
  if (!document.querySelector("[data-is-busy]")) return;
  // With the same `shown` in its forms, a part that has not changed is equal to the old one.
  const headers = { "Footnote-Refresh": document.querySelector("[name=shown]").value };
  const response = await fetch(location.href, { headers }).catch(() => null);
  if (response?.ok) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const fresh of page.querySelectorAll("[data-refreshes]")) {
      const old = document.querySelector(`[data-refreshes="${CSS.escape(fresh.dataset.refreshes)}"]`);
      if (!old || old.isEqualNode(fresh)) continue;
      const hadFocus = old.contains(document.activeElement);
      old.replaceWith(fresh);
      if (hadFocus) fresh.querySelector("button, a")?.focus({ preventScroll: true });
    }
  }
  if (response?.status !== 401) setTimeout(refresh, REFRESH_MS);
}

setTimeout(refresh, REFRESH_MS);

// A chart is one stop of the Tab key, and the arrow keys go from day to day.

document.addEventListener("keydown", (event) => {
  if (!event.target.matches(".day")) return;
  const days = [...event.target.parentNode.querySelectorAll(".day")];
  const at = days.indexOf(event.target);
  const next = days[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: days.length - 1 }[event.key]];
  if (!next) return;
  event.preventDefault();
  event.target.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
});

// A day is narrow, so a finger may slide along the chart.

document.addEventListener("pointermove", (event) => {
  if (event.pointerType !== "touch" || !event.target.closest(".day")) return;
  document.elementFromPoint(event.clientX, event.clientY)?.closest(".day")?.focus({ preventScroll: true });
});

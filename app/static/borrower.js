// An answer is the result of a post and may not be stored, so a browser alone cannot go back to it. This sends the form
// in place and holds each step in the tab's memory, so that Back and Forward work. The page needs none of it.
"use strict";

const first = { main: document.querySelector("main"), title: document.title };
const steps = new Map(); // by the key that its entry in the history holds
let shown = first;

function keep(step) {
  const key = Math.random(); // a count would repeat after a reload, while the history's entries live on
  steps.set(key, step);
  return key;
}

function show(step) {
  if (step === shown) return;
  shown.main.replaceWith(step.main);
  document.title = step.title;
  shown = step;
}

async function send(form) {
  const response = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const step = { main: document.adoptNode(page.querySelector("main")), title: page.title };
  if (shown.main.querySelector(".verdict")) form.reset(); // an answer keeps the figures that gave it
  history.pushState(keep(step), "", form.action);
  show(step);
  scrollTo(0, 0);
  step.main.querySelector("h1").tabIndex = -1;
  (step.main.querySelector("[autofocus]") ?? step.main.querySelector("h1")).focus();
}

addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.target).catch(() => event.target.submit()); // the browser says best what went wrong
});

addEventListener("popstate", ({ state }) => {
  if (state === null) history.replaceState(keep(shown), ""); // a link within the page
  else show(steps.get(state) ?? first);
});

history.replaceState(keep(first), "");

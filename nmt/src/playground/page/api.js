// Asking the server. docs/inside.md describes its answers.

import { byId } from "./dom.js";

let unfinished = 0;

/** Runs `work`, shows that the page is busy meanwhile, and shows a fault. */
export async function working(work) {
  document.body.ariaBusy = ++unfinished > 0;
  try {
    await work();
  } catch (fault) {
    Object.assign(byId("fault"), { hidden: false, textContent: fault.message });
  }
  document.body.ariaBusy = --unfinished > 0;
}

export async function ask(name, question) {
  const post = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(question),
  };
  const response = await fetch(`api/${name}`, question && post).catch(() => {
    throw new Error("The server does not answer. Is nmt serve still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error[0].toUpperCase() + answer.error.slice(1) + ".");
  return answer;
}

/** A function that asks and shows. Of the questions that come while it waits, only the newest is sent. */
export function newest(asking, show) {
  let [next, isWaiting] = [null, false];
  return function send(question) {
    next = question;
    if (isWaiting) return;
    [next, isWaiting] = [null, true];
    working(async () => {
      try {
        const answer = await asking(question);
        if (!next) show(answer, question);
      } finally {
        isWaiting = false;
        if (next) send(next);
      }
    });
  };
}

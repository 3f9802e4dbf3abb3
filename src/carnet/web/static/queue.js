// The queue's cards: which one the keys act on, and keeping them in step with the server.

import { swap } from "./panels.js";

const list = document.querySelector("#cards");
const tickAll = document.querySelector("#tick-all");
let awaitingNext = true; // No card is current only because there was none to turn to.

const cards = () => [...(list?.children ?? [])].filter((card) => !card.hidden);
const current = () => list?.querySelector(".current:not([hidden])");
const box = (card) => card.querySelector("[name=ticked]");
const ticked = () => cards().filter((card) => box(card).checked);
const find = (among, proposal) => among.find((card) => card.dataset.proposal === proposal);

function turnTo(card) {
  awaitingNext = !card;
  if (!card) return;
  mark(card);
  (card.querySelector("[open] textarea") ?? card).focus({ preventScroll: true });
  card.scrollIntoView({ block: card.offsetHeight > innerHeight - 200 ? "start" : "nearest" });
}

function mark(card) {
  list.querySelector(".current")?.classList.remove("current");
  card?.classList.add("current");
}

function countTicks() {
  const count = ticked().length;
  tickAll.checked = count > 0;
  tickAll.indeterminate = count > 0 && count < cards().length;
  document.querySelector("#ticked").textContent = count ? `${count} ticked` : "Tick all without a warning";
}

export function start() {
  if (!list) return;
  list.addEventListener("focusin", ({ target }) => mark(target.closest(".proposal")));
  list.addEventListener("change", countTicks);
  tickAll.addEventListener("change", () => {
    for (const card of cards()) box(card).checked = tickAll.checked && !("warned" in card.dataset);
    countTicks();
  });
  mark(cards()[0]);
  awaitingNext = false;
}

export function step(by) {
  const all = cards();
  turnTo(all[Math.min(Math.max(all.indexOf(current()) + by, 0), all.length - 1)]);
}

/** The current card's control for a key. A card that is out of sight is shown first instead. */
export function control(key) {
  const card = current();
  const found = card?.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!found || (!found.matches("summary") && found.closest("details:not([open])"))) return null;
  // While the wording is being edited, no key may accept the unedited text.
  if (found.matches("button") && card.querySelector("[open] textarea")) return null;
  const { top, bottom } = card.getBoundingClientRect();
  if (top < innerHeight - 80 && bottom > 140) return found;
  turnTo(card);
  return null;
}

/** Hide the cards that a form decides. Returns what to call with the server's answer. */
export function leave(form) {
  const own = form.closest(".proposal");
  const leaving = form.id === "many" ? ticked() : own ? [own] : [];
  if (!leaving.length) return null;
  const later = cards().slice(cards().indexOf(leaving[0]));
  for (const card of leaving) card.hidden = true;
  turnTo(later.find((card) => !card.hidden) ?? cards().at(-1));
  countTicks();
  return (done, outdated) => {
    for (const card of leaving) {
      if (done || (outdated && !own)) card.remove();
      card.hidden = false;
      box(card).checked = false;
      if (outdated) card.dataset.outdated = "";
    }
    if (!done && own && !current()) turnTo(own);
  };
}

/** Take in the server's cards without changing any that the reviewer may be deciding on. */
export function merge(page, focusOn) {
  if (!list) return;
  const fresh = [...page.querySelector("#cards").children];
  for (const card of cards()) {
    const update = find(fresh, card.dataset.proposal);
    const inUse = card.querySelector(".panel[open]");
    const outdated = "outdated" in card.dataset;
    if (!update) {
      // No other card becomes current, or a key meant for this one would decide on that.
      if (!inUse || outdated) card.remove();
    } else if (outdated || (!inUse && hasOnlyNewNeighbours(card, update))) {
      replace(card, update);
    }
  }
  let next = null;
  for (const card of fresh.reverse()) {
    next = find(cards(), card.dataset.proposal) ?? list.insertBefore(card, next);
  }
  const wanted = find(cards(), focusOn) ?? (awaitingNext && !current() && cards()[0]);
  if (wanted) turnTo(wanted);
  awaitingNext = false;
  countTicks();
}

// If the proposal itself has changed, its card stays as it was read, and the server refuses it.
function hasOnlyNewNeighbours(card, update) {
  const [before, after] = [card.dataset.seen, update.dataset.seen];
  return before !== after && before.split(" ")[0] === after.split(" ")[0];
}

function replace(card, update) {
  box(update).checked = box(card).checked && !("warned" in update.dataset);
  update.classList.toggle("current", card === current());
  swap(card, update);
}

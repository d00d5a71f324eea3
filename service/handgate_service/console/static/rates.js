// Expected error rates: the figures, their evidence, and the trade between the two errors.

import { el, muted, pill } from "./dom.js";
import { CREDENTIALS, count, people, percent } from "./format.js";

const [WIDTH, HEIGHT] = [380, 220];
const [LEFT, RIGHT, TOP, BOTTOM] = [52, 364, 10, 178];
const FEWEST_ERRORS = 3; // that the trials would have to show, for a rate to count as observed

export const missRate = ({ fnir }) => (fnir === null ? "Unknown" : percent(fnir));

export const verification = (rates) => (rates.verified ? pill("calibrated here", "good") : pill("unverified here", "warn"));

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function plot({ credential, curve, fpir, fnir, stranger_trials }) {
  const logs = [fpir, ...curve.map(([rate]) => rate)].map((rate) => Number(Math.log10(rate).toFixed(6)));
  const [first, last] = [Math.floor(Math.min(...logs)), Math.ceil(Math.max(...logs))];
  const highest = [0.04, 0.2, 0.4, 1].find((top) => curve.every(([, misses]) => misses <= top) && fnir <= top);
  const x = (rate) => LEFT + ((Math.log10(rate) - first) / (last - first)) * (RIGHT - LEFT);
  const y = (misses) => BOTTOM - (misses / highest) * (BOTTOM - TOP);
  const text = (words, attributes) => svg("text", { "text-anchor": "middle", ...attributes }, words);
  const unobserved = Math.min(Math.max(x(FEWEST_ERRORS / stranger_trials), LEFT), RIGHT) - LEFT;
  const decades = Array.from({ length: last - first + 1 }, (_, step) => 10 ** (first + step));
  const points = curve.filter((_, index) => index % 4 === 0).map(([rate, misses]) => `${percent(misses)} at ${percent(rate)}`);
  const label = `${CREDENTIALS[credential]}: enrolled people refused, by strangers let in. ${points.join(", ")}.`;
  return svg(
    "svg",
    { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    svg("rect", { x: LEFT, y: TOP, width: unobserved, height: BOTTOM - TOP }),
    ...[0, 1, 2, 3, 4].map((quarter) => (highest * quarter) / 4).flatMap((misses) => [
      svg("line", { x1: LEFT, x2: RIGHT, y1: y(misses), y2: y(misses) }),
      text(percent(misses), { x: LEFT - 6, y: y(misses) + 4, "text-anchor": "end" }),
    ]),
    ...decades.flatMap((rate) => [
      svg("line", { x1: x(rate), x2: x(rate), y1: TOP, y2: BOTTOM }),
      text(percent(rate), { x: x(rate), y: BOTTOM + 16 }),
    ]),
    text("Strangers let in", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 6 }),
    text("Enrolled people refused", { transform: `translate(10 ${(TOP + BOTTOM) / 2}) rotate(-90)` }),
    svg("polyline", { points: curve.map(([rate, misses]) => `${x(rate)},${y(misses)}`).join(" ") }),
    svg("circle", { cx: x(fpir), cy: y(fnir), r: 5.5 }),
  );
}

export function ratesCard(rates) {
  const evidence = `From ${people(rates.calibration_people)}: ${count(rates.stranger_trials, "take")} as strangers and ${rates.genuine_trials.toLocaleString("en")} as themselves.`;
  return el(
    "article.card.stack",
    el("div.row.spread", el("h3", CREDENTIALS[rates.credential], muted(` · ${people(rates.people)}`)), verification(rates)),
    el(
      "div.figures",
      el("p", el("strong", percent(rates.fpir)), muted("of strangers let in is the limit aimed at (FPIR)")),
      el("p", el("strong", rates.watcher_rate === null ? "Unmeasured" : percent(rates.watcher_rate)), muted(rates.watcher_rate === null ? "for watchers; everyone shows the same poses" : "of watchers who copy it perfectly is the limit aimed at")),
      el("p", el("strong", missRate(rates)), muted(rates.fnir === null ? "how many of enrolled people's tries are refused (FNIR)" : "of enrolled people's tries are refused (FNIR)")),
    ),
    rates.curve.length > 0 && plot(rates),
    el("ul.muted.small", [evidence, ...rates.notes].map((note) => el("li", note))),
  );
}

// Line drawings on a grid of 24.

const PATHS = {
  timeline: "M3 12h4l3-7 4 14 3-7h4",
  memories: "M7 4h10a1 1 0 0 1 1 1v15l-6-4-6 4V5a1 1 0 0 1 1-1z",
  conversations: "M6 5h12a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-7l-4 4v-4H6a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2z",
  prompt: "M5 7l5 5-5 5M13 18h6",
  notes: "M7 4h10a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H7a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2zM9 9h6M9 12.5h6M9 16h3",
  review: "M20.5 12a8.5 8.5 0 1 1-17 0 8.5 8.5 0 0 1 17 0zM8.5 12.3l2.4 2.4 4.6-5.2",
  reflections: "M11 5l1.9 5.6 5.6 1.9-5.6 1.9L11 20l-1.9-5.6-5.6-1.9 5.6-1.9zM18.5 3.5v4M16.5 5.5h4",
  kept: "M12 6v12M6 12h12",
  held: "M9 9a3 3 0 1 1 4.5 2.6c-1 .6-1.5 1.2-1.5 2.4M12 18v.1",
  merged: "M6 9h12M6 15h12",
  replaced: "M5 9h13l-3-3M19 15H6l3 3",
  closed: "M6 12.5l4 4 8-9",
  rejected: "M7 7l10 10M17 7L7 17",
  edited: "M5 19l1-4L16 5l3 3L9 18z",
  injected: "M7 17L17 7M9 7h8v8",
  search: "M17 11a6 6 0 1 1-12 0 6 6 0 0 1 12 0zM15.5 15.5L20 20",
  theme: "M20 14A8 8 0 1 1 10 4a6.5 6.5 0 0 0 10 10z",
};

const SVG = "http://www.w3.org/2000/svg";

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}

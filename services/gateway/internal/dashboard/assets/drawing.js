// A canvas that is as sharp as the screen, follows its width and the theme, and
// lets pointer and keyboard alike pick out its marks.
import { inks } from "./colours.js";
import { el } from "./dom.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

const directions = new Map([["ArrowLeft", [-1, 0]], ["ArrowRight", [1, 0]], ["ArrowUp", [0, -1]], ["ArrowDown", [0, 1]]]);
// Browsers draw nothing on a canvas that is much taller.
const tallest = 16_000;

const centre = (mark) => [mark.x + mark.w / 2, mark.y + mark.h / 2];

function neighbour(marks, from, [dx, dy]) {
  const [x, y] = centre(from);
  let best = from, least = Infinity;
  for (const mark of marks) {
    const [mx, my] = centre(mark);
    const ahead = (mx - x) * dx + (my - y) * dy, aside = Math.abs((mx - x) * dy + (my - y) * dx);
    if (ahead > 0.01 && ahead + 4 * aside < least) [best, least] = [mark, ahead + 4 * aside];
  }
  return best;
}

// Drawing shows scenes. A scene is a function of the width that returns
// {height, marks, paint(pen, ink, picked)}, where a mark is {x, y, w, h, id, lines(), open()}.
export class Drawing {
  #scene; #layout; #picked; #pointer;
  #stop = new AbortController();
  #sizes = new ResizeObserver(() => this.canvas.clientWidth !== this.#layout?.width && requestAnimationFrame(() => this.#lay()));

  constructor() {
    this.canvas = el("canvas", {
      tabIndex: 0, role: "img", height: 0,
      onpointermove: (event) => this.#point([event.offsetX, event.offsetY]),
      onpointerleave: () => this.#point(),
      onblur: () => this.#point(),
      onclick: (event) => this.#markAt([event.offsetX, event.offsetY])?.open?.(),
      onkeydown: (event) => this.#press(event),
    });
    this.#sizes.observe(this.canvas);
    addEventListener("themechange", () => this.#paint(), { signal: this.#stop.signal });
  }

  // show takes a description too, for those who cannot see the scene.
  show(scene, description) {
    this.#scene = scene;
    this.canvas.ariaLabel = description;
    this.#lay();
  }

  close() {
    this.#stop.abort();
    this.#sizes.disconnect();
  }

  #lay() {
    const width = this.canvas.clientWidth;
    if (!this.#scene || !width) return;
    this.#layout = { width, ...this.#scene(width) };
    const id = this.#picked?.id;
    this.#pick(this.#pointer ? this.#markAt(this.#pointer) : id && this.#layout.marks.find((mark) => mark.id === id));
  }

  #paint() {
    if (!this.#layout) return;
    const { width, height, paint } = this.#layout;
    const scale = Math.min(devicePixelRatio, tallest / height);
    Object.assign(this.canvas, { width: width * scale, height: height * scale });
    this.canvas.style.height = `${height}px`;
    const pen = this.canvas.getContext("2d"), ink = inks();
    pen.scale(scale, scale);
    Object.assign(pen, { font: `11px ${ink.sans}`, textBaseline: "middle" });
    paint(pen, ink, this.#picked);
  }

  #markAt([x, y]) {
    return this.#layout?.marks.findLast((mark) => x >= mark.x && x <= mark.x + mark.w && y >= mark.y && y <= mark.y + mark.h);
  }

  #point(pointer) {
    this.#pointer = pointer;
    const mark = pointer && this.#markAt(pointer);
    if (mark !== this.#picked) this.#pick(mark);
  }

  #pick(mark) {
    if (this.#picked && !mark) hideTooltip();
    this.#picked = mark;
    this.canvas.style.cursor = mark?.open ? "pointer" : "";
    this.#paint();
    if (!mark) return;
    const { left, top } = this.canvas.getBoundingClientRect(), [x, y] = this.#pointer ?? centre(mark);
    showTooltip(left + x, top + y, mark.lines());
  }

  #press(event) {
    if (event.key === "Enter") this.#picked?.open?.();
    if (event.key === "Escape") this.#point();
    if (!directions.has(event.key) || !this.#layout?.marks.length) return;
    event.preventDefault();
    const { marks } = this.#layout, mark = this.#picked ? neighbour(marks, this.#picked, directions.get(event.key)) : marks[0];
    const y = this.canvas.getBoundingClientRect().top + centre(mark)[1];
    if (y < 120 || y > innerHeight - 40) scrollBy(0, y - innerHeight / 2);
    this.#pointer = undefined;
    this.#pick(mark);
  }
}

// Shows one run as a swimlane diagram, with a column (lane) for each thread and a row for each
// step. A step's text may extend over the lanes to its right, so lanes can be narrow.

const NUMBERS_WIDTH = 34;
const TEXT_WIDTH = 250;
// The limits of the distance between neighbouring lanes, in pixels.
const PITCH = { least: 20, most: 170 };

const LONGEST_NAME = 17;

// Long names mostly differ at their ends, so leave out the middle, unless that makes two alike.
function shortName(name, all) {
  const short = (it) => (it.length > LONGEST_NAME ? `${it.slice(0, 7)}\u2026${it.slice(-9)}` : it);
  return all.filter((it) => short(it) === short(name)).length > 1 ? name : short(name);
}

class Lanes {
  // `parting` is the number of the first step that differs from the other run's. `ending` is the
  // element shown below the last step. `choose` is called with the number of a clicked step.
  constructor(run, threads, { parting, ending, choose }) {
    Object.assign(this, { run, threads, parting, tracks: arrowTracks(run), current: null });
    this.rows = run.steps.map((step) => this.row(step, choose));
    this.names = threads.map((name) => html("span.lane-name", { title: name }, shortName(name, threads)));
    this.heading = html("div.lane-names", {}, this.names);
    this.drawing = svg("svg", { "aria-hidden": "true" });
    const rows = this.rows.map((row, index) => [this.dividers(index + 1), row]);
    this.sheet = html("div.sheet", {}, this.drawing, rows, this.dividers(run.last + 1));
    this.sheet.classList.toggle("loops", Boolean(run.step(run.loop_from)));
    this.ending = ending;
    this.pane = html("div.scroll", {}, this.sheet, ending);
    this.pane.addEventListener("scroll", () => (this.heading.scrollLeft = this.pane.scrollLeft));
    this.node = html("div.lanes", {}, this.heading, this.pane);
  }

  row(step, choose) {
    const before = this.run.step(step.number - 1);
    const switched = before?.thread !== step.thread;
    const outdated = this.run.outdatedBy(step.number);
    const noun = outdated.length > 1 ? "steps" : "step";
    const newLocks = switched || String(before.locks) !== String(step.locks);
    const locksToTag = newLocks ? step.locks.filter((lock) => !step.action.includes(lock)) : [];
    const tag = (kind, text) => [" ", html(`span.tag.${kind}`, {}, text)];
    const text = html(
      step.locks.length ? "span.text.locked" : "span.text",
      step.locks.length ? { title: `holding ${step.locks.join(", ")}` } : {},
      switched && [html("b", {}, step.thread), " "],
      words(step.action),
      step.preempts && before && switched && tag("preempts", `preempts ${before.thread}`),
      locksToTag.length > 0 && tag("holds", `holds ${locksToTag.join(", ")}`),
      step.stale_at && tag("stale", `stale after step ${step.stale_at}`),
      outdated.length > 0 && tag("stale", `outdates ${noun} ${outdated.join(", ")}`),
    );
    const row = html(
      switched ? "div.step.switch" : "div.step",
      { "data-step": step.number, click: () => choose(step.number) },
      html("span.number", {}, step.number),
      text,
    );
    row.classList.toggle("folded", step.folded);
    row.style.setProperty("--lane", this.threads.indexOf(step.thread));
    return row;
  }

  dividers(number) {
    const loop =
      number > this.run.last
        ? "\u21bb Steps that change nothing repeat for ever"
        : `\u21bb Steps ${number} to ${this.run.last} repeat for ever`;
    return [
      number === this.parting && html("div.divider.parting", {}, "\u2260 The runs part here"),
      number === this.run.loop_from && html("div.divider.looping", {}, loop),
    ];
  }

  // Positions the lanes and redraws. Both runs are given the same `arrowsWidth`, so that their
  // lanes line up.
  layOut(arrowsWidth) {
    const { threads, run, pane, sheet } = this;
    if (!pane.clientWidth) return;
    const margin = NUMBERS_WIDTH + arrowsWidth;
    const first = margin + 18;
    const gaps = Math.max(1, threads.length - 1);
    const spare = pane.clientWidth - first - TEXT_WIDTH;
    const pitch = Math.max(PITCH.least, Math.min(PITCH.most, Math.floor(spare / gaps)));
    this.node.style.setProperty("--first", `${first}px`);
    this.node.style.setProperty("--pitch", `${pitch}px`);
    this.node.style.setProperty("--width", `${first + pitch * gaps + TEXT_WIDTH - 60}px`);
    this.placeNames(pitch);
    const middles = this.rows.map((row) => row.offsetTop + row.firstChild.offsetHeight / 2 + 1);
    const at = {
      margin,
      right: sheet.offsetWidth,
      bottom: sheet.offsetHeight,
      x: (thread) => first + pitch * threads.indexOf(thread),
      y: (number) => middles[number - 1],
    };
    fill(this.drawing, drawRun(run, threads, this.tracks.arrows, at));
    this.mark(this.current);
  }

  // Thread names that do not fit side by side alternate between two lines or, if that is not
  // enough, are slanted.
  placeNames(pitch) {
    const widest = Math.max(0, ...this.names.map((name) => name.offsetWidth));
    const lines = this.names.length > 1 ? Math.ceil((widest + 8) / pitch) : 1;
    const slanted = lines > 2;
    this.heading.classList.toggle("staggered", lines === 2);
    this.heading.classList.toggle("slanted", slanted);
    this.heading.style.height = `${slanted ? widest * 0.65 + 20 : lines * 15 + 7}px`;
    this.names.forEach((name, lane) => name.style.setProperty("--lane", lane));
  }

  // Highlights the current step. `number` is null if that step is in the other run.
  mark(number) {
    this.current = number;
    this.rows.forEach((row, index) => {
      row.ariaCurrent = index + 1 === number ? "step" : null;
    });
    const thread = this.run.step(number)?.thread;
    this.names.forEach((it, lane) => it.classList.toggle("moving", this.threads[lane] === thread));
    for (const arrow of this.drawing.querySelectorAll(".arrow")) {
      const ends = [arrow.dataset.read, arrow.dataset.write].map(Number);
      arrow.classList.toggle("current", ends.includes(number));
    }
  }

  show(number) {
    if (number >= this.run.last) reveal(this.pane, this.ending, 0);
    if (number === 0) this.pane.scrollTop = 0;
    const row = this.rows[number - 1];
    if (row) reveal(this.pane, row, 70);
  }

  // Scrolls so that this step is level with the step of the same number in the other run's pane.
  alignWith(other, number) {
    const [mine, theirs] = [this, other].map((it) => it.rows[Math.min(number, it.run.last) - 1]);
    if (!mine || !theirs) return;
    this.pane.scrollTop += mine.getBoundingClientRect().top - theirs.getBoundingClientRect().top;
    reveal(this.pane, mine, 70);
  }
}

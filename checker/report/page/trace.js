// The view of one trace: its cause, its run beside the most similar passing run, and panels for the
// source and the state. `side` is 0 for the trace's own run and 1 for the passing one.

class TraceView {
  // `remember` is told the side and the number of each step that is shown.
  constructor(trace, sources, remember) {
    Object.assign(this, { trace, remember });
    const runs = [trace.run, trace.nearest].filter(Boolean).map((data) => new Run(data));
    const threads = [...new Set(runs.flatMap((run) => run.steps.map((step) => step.thread)))];
    this.parting = runs[1] ? runs[0].firstDifference(runs[1]) : null;
    this.sides = runs.map(
      (run, side) =>
        new Lanes(run, threads, {
          parting: this.parting,
          ending: this.ending(run, side),
          choose: (number) => this.go(number, side),
        }),
    );
    this.source = new SourceView(sources);
    this.state = new StateView();
    this.position = html("output", { "aria-live": "polite" });
    this.actions = this.listActions();
    this.panels = this.sides.map((lanes, side) => this.panel(lanes, side));
    const details = html("div.details", {}, this.source.node, this.state.node);
    const panels = html("div.panels", {}, this.panels, details);
    this.node = html("main.trace", {}, this.header(), this.toolbar(), panels, this.key());
  }

  // Call once the node is in the document.
  open(at) {
    this.layOut();
    // Rows wrap again whenever a pane's width changes, as when a scroll bar appears.
    const observer = new ResizeObserver(() => requestAnimationFrame(() => this.layOut()));
    for (const lanes of this.sides) observer.observe(lanes.sheet);
    if (this.sides[at?.side]) this.go(at.number, at.side);
    else this.go(this.sides[0].run.last, 0);
  }

  layOut() {
    const arrowsWidth = Math.max(...this.sides.map((lanes) => lanes.tracks.width));
    for (const lanes of this.sides) lanes.layOut(arrowsWidth);
  }

  get lanes() {
    return this.sides[this.side];
  }

  go(wanted, side = this.side) {
    if (this.panels[side].hidden) this.toggleNearest();
    this.side = side;
    const { run } = this.lanes;
    const number = (this.number = Math.max(0, Math.min(run.last, wanted)));
    this.sides.forEach((lanes, each) => {
      lanes.mark(each === side ? number : null);
      this.panels[each].classList.toggle("active", each === side);
    });
    this.lanes.show(number);
    this.sides[1 - side]?.alignWith(this.lanes, Math.max(1, Math.min(number, this.parting)));
    this.source.show(run.step(number), run.step(1));
    this.state.show(run, number);
    fill(this.position, `${side ? "Passing step" : "Step"} ${number} of ${run.last}`);
    this.remember(side, number);
  }

  toggleNearest() {
    this.panels[1].hidden = !this.panels[1].hidden;
    this.layOut();
    this.go(this.number, 0);
  }

  listActions() {
    const action = (label, shown, keys, perform) => ({ label, shown, keys, perform });
    const run = () => this.lanes.run;
    const nextSwitch = () => run().switches().find((it) => it > this.number) ?? run().last;
    const pastSwitch = () => run().switches().findLast((it) => it < this.number) ?? 0;
    const stepping = [
      action("Start", "Home", ["Home"], () => this.go(0)),
      action("Back", "\u2190", ["ArrowLeft", "ArrowUp", "k"], () => this.go(this.number - 1)),
      action("Next", "\u2192", ["ArrowRight", "ArrowDown", "j"], () => this.go(this.number + 1)),
      action("End", "End", ["End"], () => this.go(run().last)),
      action("Previous switch", "[", ["[", "PageUp"], () => this.go(pastSwitch())),
      action("Next switch", "]", ["]", "PageDown"], () => this.go(nextSwitch())),
      action("Follow arrow", "a", ["a"], () => this.go(run().otherEndOfArrow(this.number))),
    ];
    const comparing = [
      action("Difference", "d", ["d"], () => this.go(this.parting)),
      action("Other run", "o", ["o"], () => this.go(this.number, 1 - this.side)),
      action("One or two runs", "p", ["p"], () => this.toggleNearest()),
    ];
    return this.sides[1] ? [...stepping, ...comparing] : stepping;
  }

  press(key) {
    const action = this.actions.find((each) => each.keys.includes(key));
    action?.perform();
    return Boolean(action);
  }

  toolbar() {
    const button = ({ label, shown, perform }) =>
      html("button", { click: perform }, label, " ", html("kbd", {}, shown));
    return html("div.toolbar", {}, this.position, this.actions.map(button));
  }

  header() {
    const { property, violation, meaning, cause, remarks } = this.trace;
    const verdict = html(`span.${violation ? "bad" : "known"}`, {}, verdictOf(this.trace));
    return html(
      "header",
      {},
      html("h1", {}, `${property} is `, verdict, " ", html("span.meaning", {}, meaning)),
      html("div.cause", {}, cause.split("\n").map((it) => html("p", {}, this.withStepLinks(it)))),
      remarks.length > 0 && html("p.remarks", {}, remarks.join(" ")),
    );
  }

  key() {
    const entry = (sample, meaning) => html("span", {}, html(`i.${sample}`), meaning);
    return html(
      "p.key",
      {},
      entry("a-step", "a step of the thread whose lane it is on"),
      entry("a-stale-read", "a read that went stale"),
      entry("an-arrow", "from it to the write that outdated it"),
      entry("a-section", "a lock is held"),
      html("span.folded", {}, "Grey steps matter less to the failure"),
    );
  }

  withStepLinks(text) {
    return text.split(/(`[^`]+`|\bstep \d+\b)/).map((part, index) => {
      if (index % 2 && part[0] === "`") return html("code", {}, part.slice(1, -1));
      const choose = () => this.go(Number(part.slice("step ".length)), 0);
      return index % 2 ? html("button.link", { click: choose }, part) : part;
    });
  }

  panel(lanes, side) {
    const { violation, minimality } = this.trace;
    const titles = violation
      ? ["Failing run", "Nearest passing run"]
      : ["Run that reaches it", "Nearest run that does not"];
    const size = html("span.aside", {}, lanes.run.size, side === 0 && `, ${minimality}`);
    return html(
      `section.panel.${side ? "passing" : "failing"}`,
      {},
      html("h2", { title: size.textContent }, titles[side], size),
      html("p.difference", {}, this.difference(lanes.run, side)),
      lanes.node,
    );
  }

  difference(run, side) {
    if (this.parting === null) {
      return "No passing run was found to compare it with. That search is brief: one may exist.";
    }
    const step = run.step(this.parting);
    if (!step) return `It has no step ${this.parting}.`;
    const link = { click: () => this.go(this.parting, side) };
    return [
      side ? "Instead, at " : "The runs part at ",
      html("button.link", link, `step ${this.parting}`),
      ": ",
      html("b", {}, step.thread),
      ` ${step.action}`,
    ];
  }

  ending(run, side) {
    const { property, violation, command } = this.trace;
    const verdict = verdictOf(this.trace);
    const headline = side
      ? html("b.good", {}, `\u2713 The run ends, and ${property} is not ${verdict}`)
      : html(violation ? "b.bad" : "b.known", {}, `\u25a0 ${property} is ${verdict}`);
    const byStatus = new Map();
    for (const [name, at] of run.threads) byStatus.set(at, [...(byStatus.get(at) ?? []), name]);
    return html(
      "div.ending",
      {},
      html("p", {}, headline),
      html("p.values", {}, run.values.map((value) => html("span.word", {}, value))),
      [...byStatus].map(([at, names]) => html("p", {}, html("b", {}, names.join(", ")), ` ${at}`)),
      side === 0 && command && html("details", {}, html("summary", {}, "Command"), command),
    );
  }
}

function verdictOf(trace) {
  return trace.violation ? "violated" : "reached";
}

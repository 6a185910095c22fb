// The state after the current step, with what that step changed.

class StateView {
  constructor() {
    this.title = html("h2");
    this.pane = html("div.scroll");
    this.node = html("section.panel.state", {}, this.title, this.pane);
  }

  show(run, number) {
    const before = run.stateAfter(Math.max(0, number - 1));
    const after = run.stateAfter(number);
    const names = new Set([...before.keys(), ...after.keys()]);
    const rows = [...names].map((name) => this.row(name, before.get(name), after.get(name)));
    const when = number ? `after step ${number}` : "at the start";
    fill(this.title, "State", html("span.aside", {}, rows.length ? when : "none was recorded"));
    fill(this.pane, html("table", {}, rows));
    for (const row of [...this.pane.querySelectorAll(".changed")].reverse()) {
      reveal(this.pane, row, 20);
    }
  }

  row(name, old, value) {
    const heading = html("th", { scope: "row" }, words(name));
    if (old === value) return html("tr", {}, heading, html("td", {}, value));
    const was = old === undefined ? html("i", {}, "new") : html("del", {}, old);
    const now = value === undefined ? html("i", {}, "gone") : html("ins", {}, value);
    return html("tr.changed", {}, heading, html("td", {}, was, " \u2192 ", now));
  }
}

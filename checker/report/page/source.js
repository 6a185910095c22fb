// The source file of the current step, with its line marked.

class SourceView {
  constructor(sources) {
    this.sources = sources;
    this.title = html("h2");
    this.pane = html("div.scroll.code");
    this.inside = html("p.inside");
    this.node = html("section.panel.source", {}, this.title, this.pane, this.inside);
  }

  // Shows and highlights the step's line. In the initial state there is no step, so it scrolls to
  // the line of `upcoming` without highlighting it.
  show(step, upcoming) {
    const place = step ?? upcoming;
    if (!place) return fill(this.title, "Source", html("span.aside", {}, "no step was taken"));
    const file = this.sources[place.file];
    if (file !== this.file) this.open(file);
    const lack = file.known ? " (the file is gone or changed)" : " (its source is not at hand)";
    const where = file.name
      ? `${place.function}, ${file.name}:${place.line}${file.whole ? "" : lack}`
      : "this step is at no line of the program";
    this.showLibraryLine(step?.inside);
    fill(this.title, "Source", html("span.aside", { title: where }, where));
    this.pane.querySelector(".current")?.classList.remove("current");
    const line = this.lines.get(place.line);
    line.classList.toggle("current", Boolean(step));
    reveal(this.pane, line, this.pane.clientHeight / 3);
  }

  showLibraryLine(at) {
    this.inside.hidden = !at;
    if (!at) return;
    const name = at.file.split(/[\\/]/).at(-1);
    fill(this.inside, `Inside ${at.function}, ${name}:${at.line} `, html("code", {}, at.source));
  }

  open(file) {
    const line = (number, text) => {
      // Indent by half as much, to save width, and with padding so that wrapped text is indented
      // too.
      const code = html("code", {}, text.trimStart());
      code.style.setProperty("--indent", (text.length - text.trimStart().length) / 2);
      return html("div.line", {}, html("span.number", {}, number || ""), code);
    };
    this.file = file;
    this.lines = new Map(file.lines.map(([number, text]) => [number, line(number, text)]));
    fill(this.pane, [...this.lines.values()]);
  }
}

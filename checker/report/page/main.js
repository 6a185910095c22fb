// Shows the overview or the trace that the URL's fragment names, and forwards key presses to it.

const page = JSON.parse(document.getElementById("data").textContent);
let view = null;

// A fragment is such as "#trace-2", "#trace-2/step-7" or "#trace-2/passing-7".
function address() {
  return location.hash.split("/")[0];
}

function addressedStep() {
  const [, run, number] = location.hash.match(/\/(step|passing)-(\d+)$/) ?? [];
  return run ? { side: Number(run === "passing"), number: Number(number) } : null;
}

function addressedTrace() {
  if (!location.hash) return page.opening;
  const number = page.traces.findIndex((_, each) => traceAddress(each) === address());
  return number < 0 ? null : number;
}

function navigation(number) {
  const link = (to, text) => page.traces[to] && html("a", { href: traceAddress(to) }, text);
  const { scenario } = page.traces[number];
  return html(
    "nav",
    {},
    html("a", { href: "#verdicts" }, "All verdicts"),
    html("span.scenario", { title: scenario }, scenario),
    link(number - 1, "\u2039 Previous"),
    page.traces.length > 1 && html("span", {}, `Trace ${number + 1} of ${page.traces.length}`),
    link(number + 1, "Next \u203a"),
  );
}

function render() {
  const number = addressedTrace();
  const trace = page.traces[number];
  const remember = (side, step) =>
    history.replaceState(null, "", `${traceAddress(number)}/${side ? "passing" : "step"}-${step}`);
  view = trace ? new TraceView(trace, page.sources, remember) : null;
  document.title = `${trace ? `${trace.property} is ${verdictOf(trace)}` : page.title} - poolcheck`;
  fill(document.body, view ? [navigation(number), view.node] : overview(page));
  view?.open(addressedStep());
}

addEventListener("hashchange", render);
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (view?.press(event.key)) event.preventDefault();
});
render();

// The table, or the matrix, of verdicts, with links to their traces.

function overview(page) {
  const matrix = page.legend.length > 0;
  const cell = matrix ? matrixCell : listCell;
  const heading = (name) => html("th", { scope: "col" }, html("span", {}, name));
  const row = ([first, ...rest]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, words(first.text)),
      rest.map((entry, column) => cell(entry, page, page.columns[column + 1])),
    );
  const key = (entry) =>
    html("span.word", {}, html(`span.mark.${entry.tone}`, {}, entry.mark), ` ${entry.text} `);
  return html(
    "main.overview",
    {},
    html(`h1.${page.tone}`, {}, page.title),
    page.leads.map((lead) => html("p.lead", {}, lead)),
    page.notes.map((note) => html("p.note", {}, note)),
    matrix && html("p.legend", {}, page.legend.map(key), html("i", {}, "Violations link to traces.")),
    html(
      matrix ? "table.matrix" : "table.list",
      {},
      html("thead", {}, html("tr", {}, page.columns.map(heading))),
      html("tbody", {}, page.rows.map(row)),
    ),
    page.listings.map(([title, lines]) => [html("h2", {}, title), html("pre", {}, lines.join("\n"))]),
  );
}

function traceAddress(number) {
  return `#trace-${number + 1}`;
}

function listCell(entry, page, column) {
  const link = (number) => {
    const trace = page.traces[number];
    const attributes = { href: traceAddress(number), title: trace.scenario };
    return html("a", attributes, `${trace.property}, ${trace.run.steps.length} steps`);
  };
  return html(`td.${entry.tone}`, { "data-column": column }, entry.text, entry.traces.map(link));
}

function matrixCell(entry, page, property) {
  if (!entry.mark) return html("td");
  const label = `${property}: ${entry.text}`;
  const attributes = { title: label, "aria-label": label };
  const mark = entry.traces.length
    ? html(`a.mark.${entry.tone}`, { ...attributes, href: traceAddress(entry.traces[0]) })
    : html(`span.mark.${entry.tone}`, { ...attributes, role: "img" });
  mark.append(entry.mark);
  return html(entry.tone === "good" ? "td" : "td.notable", { "data-column": property }, mark);
}

// Users' text reaches the page through text nodes only, never as markup.
"use strict";

const SENTENCES_AT_A_TIME = 10;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function connectChooser(chooser) {
  const select = chooser.querySelector(":scope > label > select");
  const panels = [...chooser.lastElementChild.children];
  const show = () => panels.forEach((panel, i) => (panel.hidden = i !== select.selectedIndex));
  if (select) {
    select.addEventListener("change", show);
    show();
  }
}

function highlighted(tokens, spans, isGold) {
  const words = (start, end) => tokens.slice(start, end).flatMap((t) => [element("bdi", "", t), " "]);
  const line = element("dd", "");
  let next = 0;
  for (const [start, end, type, isRight] of spans) {
    const kind = isGold ? "gold" : isRight ? "right" : "wrong";
    const mark = element("mark", kind, ...words(start, end), element("small", "", type));
    line.append(...words(next, start), mark, " ");
    next = end;
  }
  line.append(...words(next));
  return line;
}

function card(group, [documentNumber, tokens, ...spans]) {
  const lines = ["gold", group.baseline, group.system].flatMap((name, i) => [
    element("dt", "", name),
    highlighted(tokens, spans[i], i === 0),
  ]);
  const place = ` ${group.domain}, document ${documentNumber}`;
  const heading = element("p", "", element("b", "", group.effect), place);
  return element("article", group.effect, heading, element("dl", "", ...lines));
}

function connectSentences(groups) {
  const [filters, list, status, more] = ["filters", "sentences", "shown", "more"].map((id) =>
    document.getElementById(id),
  );
  let matching = [];
  let total = 0;

  function showMore() {
    const shown = list.children.length;
    list.append(...matching.slice(shown, shown + SENTENCES_AT_A_TIME).map((pair) => card(...pair)));
    const sample = matching.length < total ? `; the page holds a sample of ${matching.length}` : "";
    status.textContent = `Showing ${list.children.length} of ${total} sentences${sample}.`;
    more.hidden = list.children.length === matching.length;
  }

  function filter() {
    const allows = (name, values) => {
      const wanted = filters.querySelector(`[name=${name}]`).value;
      return wanted === "" || values.includes(wanted);
    };
    const kept = groups.filter(
      (group) =>
        allows("type", group.types) &&
        ["system", "domain", "effect"].every((name) => allows(name, [group[name]])),
    );
    total = kept.reduce((sum, group) => sum + group.count, 0);
    // Each group is spread evenly through the list, so the first sentences are typical.
    matching = kept
      .flatMap((group) => group.sentences.map((record, i) => [group, record, (i + 0.5) / group.count]))
      .sort((a, b) => a[2] - b[2]);
    list.replaceChildren();
    showMore();
  }

  filters.addEventListener("change", filter);
  more.addEventListener("click", showMore);
  filter();
}

function unpacked({ names, groups }) {
  return groups.map(([places, count, sentences]) => {
    const [system, baseline, domain, effect, ...types] = places.map((place) => names[place]);
    return { system, baseline, domain, effect, types, count, sentences };
  });
}

document.querySelectorAll(".chooser").forEach(connectChooser);
const changes = document.getElementById("changes");
if (changes) connectSentences(unpacked(JSON.parse(changes.textContent)));

const byId = (id) => document.getElementById(id);
const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
const HECTARE = 10000;

const survey = JSON.parse(byId("survey").textContent);
byId("source").textContent = `${survey.bags.join(", ")} · ${survey.start.slice(0, 16).replace("T", " ")} UTC`;
byId("notes").append(...survey.notes.map((note) => element("li", {}, note)));
byId("axes").textContent = survey.frame === null ? "North is up" : `Frame ${survey.frame}: x right, y up`;
byId("area").textContent =
  survey.area < HECTARE
    ? `${number(survey.area, survey.area < 100 ? 1 : 0)} m²`
    : `${number(survey.area / HECTARE, 2)} ha`;

const review = new Review(survey.plants, survey.earlierMarks, byId("survey").dataset.key);
const fieldMap = new FieldMap(byId("map"), survey, review, pick);
const gallery = new Gallery(byId("gallery"), survey.plants, review, { onPick: pick, onMark: mark });

function pick(plant) {
  if (!plant) return;
  gallery.select(plant);
  fieldMap.select(plant);
  refresh();
}

function mark(plant, verdict) {
  review.mark(plant.id, verdict);
  pick(plant);
}

function refresh() {
  const docks = survey.plants.length - review.count("not dock");
  const marks = review.verdicts.size;
  byId("count").textContent = number(docks);
  byId("density").textContent = survey.area ? number((docks / survey.area) * HECTARE) : "–";
  byId("status").textContent = survey.plants.length
    ? `${number(marks)} of ${number(survey.plants.length)} marked${review.unsaved ? ", not saved yet" : ""}`
    : "No plants were found.";
  byId("save").disabled = !marks && !review.earlierMarks;
  byId("page").textContent = `${gallery.page + 1} / ${gallery.pages}`;
  byId("previous").disabled = gallery.page === 0;
  byId("next").disabled = gallery.page === gallery.pages - 1;
}

function turnPage(step) {
  gallery.show(gallery.page + step);
  refresh();
}

byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);
byId("zoom-in").onclick = () => fieldMap.zoomBy(2);
byId("zoom-out").onclick = () => fieldMap.zoomBy(0.5);
byId("fit").onclick = () => fieldMap.fit();
byId("save").onclick = async () => {
  try {
    await review.save();
    refresh();
    byId("status").append(". Give the file to rumex adapt or rumex survey with --review.");
  } catch (error) {
    byId("status").textContent = `Not saved: ${error.message}`;
  }
};
onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const verdict = { d: "dock", n: "not dock" }[event.key.toLowerCase()];
  if (!step && !verdict) return;
  event.preventDefault();
  if (verdict && gallery.cards.has(gallery.selected)) mark(gallery.selected, verdict);
  pick(gallery.neighbour(step ?? 1));
};
onbeforeunload = (event) => {
  if (review.unsaved && review.verdicts.size) event.preventDefault();
};
refresh();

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
byId("learning").textContent = survey.learning ?? "";
byId("removed").hidden = !survey.learning;
if (survey.questions.length) {
  const first = survey.questions.length === 1 ? "the plant that teaches" : `the ${survey.questions.length} plants that teach`;
  byId("order").textContent = `First, ${first} most`;
}
for (const ring of survey.frames.flatMap((frame) => frame.plants)) ring.plant = survey.plants[ring.id - 1];

const review = new Review(survey.plants, survey.earlierMarks, byId("survey").dataset.key);
const checks = new FrameChecks(survey.frames.length, byId("survey").dataset.key, refreshAll);
const fieldMap = new FieldMap(byId("map"), survey, review, checks, pick);
const gallery = new Gallery(byId("gallery"), survey.plants, survey.questions, review, { onPick: pick, onMark: mark });
const measure = new Measure(byId("measure"), survey.frames, checks, review, refreshAll);

function setMeasuring(isMeasuring) {
  byId("plants").hidden = isMeasuring;
  byId("measure").hidden = !isMeasuring;
  byId("show-plants").setAttribute("aria-pressed", !isMeasuring);
  byId("show-measure").setAttribute("aria-pressed", isMeasuring);
  document.body.classList.toggle("measuring", isMeasuring);
  if (isMeasuring) measure.show();
  measure.refresh();
}

function pick(plant) {
  if (!plant) return;
  setMeasuring(false);
  gallery.select(plant);
  fieldMap.select(plant);
  refresh();
}

function mark(plant, verdict) {
  review.mark(plant.id, verdict);
  pick(plant);
}

function refreshAll() {
  gallery.refresh();
  fieldMap.redraw();
  refresh();
}

function refresh() {
  const taps = checks.taps.length;
  const docks = survey.plants.filter((plant) => review.isListed(plant)).length + taps;
  const marks = review.verdicts.size;
  byId("count").textContent = number(docks);
  byId("density").textContent = survey.area ? number((docks / survey.area) * HECTARE) : "–";
  const status = [
    survey.plants.length && `${number(marks)} of ${number(survey.plants.length)} marked`,
    taps && `${number(taps)} missed ${taps === 1 ? "dock" : "docks"} added`,
  ].filter(Boolean);
  if (status.length && (review.unsaved || checks.unsaved)) status.push("not saved yet");
  byId("status").textContent = status.join(", ") || "No plants were found.";
  byId("save").disabled = !marks && !taps && !review.earlierMarks;
  byId("page").textContent = `${gallery.page + 1} / ${gallery.pages}`;
  byId("previous").disabled = gallery.page === 0;
  byId("next").disabled = gallery.page === gallery.pages - 1;
  measure.refresh();
}

function turnPage(step) {
  gallery.show(gallery.page + step);
  refresh();
}

byId("show-plants").onclick = () => setMeasuring(false);
byId("show-measure").onclick = () => setMeasuring(true);
byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);
byId("zoom-in").onclick = () => fieldMap.zoomBy(2);
byId("zoom-out").onclick = () => fieldMap.zoomBy(0.5);
byId("fit").onclick = () => fieldMap.fit();
byId("save").onclick = async () => {
  try {
    const states = [...checks.states];
    await review.save(measure.marks(states));
    checks.markSaved(states);
    refresh();
    byId("status").append(". Give the file to rumex learn, or to survey or adapt with --review.");
  } catch (error) {
    byId("status").textContent = `Not saved: ${error.message}`;
  }
};
onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("plants").hidden) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const verdict = { d: "dock", n: "not dock" }[event.key.toLowerCase()];
  if (!step && !verdict) return;
  event.preventDefault();
  if (verdict && gallery.cards.has(gallery.selected)) mark(gallery.selected, verdict);
  pick(gallery.neighbour(step ?? 1));
};
onbeforeunload = (event) => {
  if ((review.unsaved && review.verdicts.size) || (checks.unsaved && checks.taps.length)) event.preventDefault();
};
refresh();

// The user's marks. The browser's storage keeps them over a reload, and they are saved as one file.
class Review {
  constructor(plants, earlierMarks, key) {
    this.key = `rumex-survey-${key}`;
    this.earlierMarks = earlierMarks; // marks from --review that match no plant of this survey
    this.verdicts = new Map(plants.filter((p) => p.review).map((p) => [p.id, p.review]));
    this.unsaved = false;
    try {
      const stored = JSON.parse(localStorage.getItem(this.key));
      if (stored) [this.verdicts, this.unsaved] = [new Map(stored.verdicts), stored.unsaved];
    } catch {
      // Storage may be blocked. The page still asks before the user leaves unsaved marks.
    }
  }

  // The user's verdict if there is one, and else whether the survey lists the plant.
  kindOf(plant) {
    return this.verdicts.get(plant.id) ?? (plant.found ? "unmarked" : "removed");
  }

  isListed(plant) {
    return ["dock", "unmarked"].includes(this.kindOf(plant));
  }

  mark(id, verdict) {
    if (verdict) this.verdicts.set(id, verdict);
    else this.verdicts.delete(id);
    this.remember(true);
  }

  // `tapped` is a promise of the marks for missed docks.
  async save(tapped) {
    const marks = [...this.verdicts];
    const records = await Promise.all([
      loadRecords("earlier"),
      ...marks.map(async ([id, verdict]) => [{ verdict, ...(await loadRecords(id))[0] }]),
      tapped,
    ]);
    const lines = records.flat().map((record) => JSON.stringify(record) + "\n");
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(lines, { type: "application/octet-stream" }));
    link.download = "review.jsonl";
    link.click();
    this.remember(String(marks) !== String([...this.verdicts]));
  }

  remember(unsaved) {
    this.unsaved = unsaved;
    try {
      localStorage.setItem(this.key, JSON.stringify({ verdicts: [...this.verdicts], unsaved }));
    } catch {
      // Storage may be blocked or full. The marks then last until the page is closed.
    }
  }
}

const loadedRecords = new Map();

// Each script in review-data/ calls this function once.
function reviewData(name, records) {
  loadedRecords.set(name, records);
}

function loadRecords(name) {
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = `review-data/${name}.js`;
    script.onload = script.onerror = () => {
      script.remove();
      const records = loadedRecords.get(String(name));
      if (records) resolve(records);
      else reject(new Error(`review-data/${name}.js is missing. Keep this page in its folder.`));
    };
    document.head.append(script);
  });
}

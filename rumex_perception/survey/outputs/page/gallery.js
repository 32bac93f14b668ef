const PAGE_SIZE = 60;
const LEARNT = { added: "Added by learning", removed: "Removed by learning" };

// The plants' pictures, a page at a time, so that a large survey is no slower than a small one.
class Gallery {
  constructor(list, plants, questions, review, { onPick, onMark }) {
    Object.assign(this, { list, review, onPick, onMark, selected: null, cards: new Map() });
    this.questions = new Map(questions.map((id, index) => [id, index]));
    const turn = (plant) => this.questions.get(plant.id) ?? questions.length;
    this.plants = [...plants].sort((a, b) => turn(a) - turn(b) || a.score - b.score || a.sightings - b.sightings);
    this.pages = Math.max(Math.ceil(plants.length / PAGE_SIZE), 1);
    this.show(0);
  }

  show(page) {
    this.page = page;
    const shown = this.plants.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
    this.cards = new Map(shown.map((plant) => [plant, this.cardOf(plant)]));
    this.list.replaceChildren(...this.cards.values());
    this.list.scrollTop = 0;
    this.refresh();
  }

  select(plant) {
    this.selected = plant;
    if (!this.cards.has(plant)) this.show(Math.floor(this.plants.indexOf(plant) / PAGE_SIZE));
    this.cards.get(plant).scrollIntoView({ block: "nearest" });
    this.refresh();
  }

  // Finds the selected plant's neighbour, or this page's first plant if the selection is elsewhere.
  neighbour(step) {
    if (!this.cards.has(this.selected)) return this.plants[this.page * PAGE_SIZE];
    return this.plants[this.plants.indexOf(this.selected) + step];
  }

  refresh() {
    for (const [plant, card] of this.cards) {
      card.classList.toggle("selected", plant === this.selected);
      card.classList.toggle("removed", this.review.kindOf(plant) === "removed");
      card.classList.toggle("marked", this.review.verdicts.has(plant.id));
      for (const button of card.querySelectorAll("button")) {
        button.setAttribute("aria-pressed", this.review.verdicts.get(plant.id) === button.value);
      }
    }
  }

  cardOf(plant) {
    const image = element("img", { src: plant.picture, alt: `Plant ${plant.id}`, loading: "lazy" });
    const root = element("i");
    const holder = element("span", {}, image, root);
    Object.assign(root.style, { left: `${100 * plant.root[0]}%`, top: `${100 * plant.root[1]}%` });
    Object.assign(holder.style, { width: "100%", height: "100%" });
    image.onload = () => {
      const { naturalWidth: width, naturalHeight: height } = image;
      holder.style.width = `${(100 * width) / Math.max(width, height)}%`;
      holder.style.height = `${(100 * height) / Math.max(width, height)}%`;
    };
    const buttons = [["dock", "Dock"], ["not dock", "Not dock"]].map(([value, label]) => {
      const toggle = () => this.review.verdicts.get(plant.id) !== value && value;
      return element("button", { value, onclick: () => this.onMark(plant, toggle()) }, label);
    });
    const place = "latitude" in plant ? `${plant.latitude}, ${plant.longitude}` : `${plant.x}, ${plant.y}`;
    const title = `${place} ± ${plant.deviation} m\n${plant.time}\nSightings: ${plant.sightings}`;
    const link = { href: plant.picture, target: "_blank", title: "The picture at full size" };
    const size = `${plant.leaves} ${plant.leaves === 1 ? "leaf" : "leaves"}`;
    const badges = element("small");
    if (this.questions.has(plant.id)) badges.append(element("em", {}, `Question ${this.questions.get(plant.id) + 1}`));
    if (plant.learnt) badges.append(element("em", { className: "learnt" }, LEARNT[plant.learnt]));
    return element(
      "li",
      { id: `plant-${plant.id}`, title, onclick: () => this.onPick(plant) },
      element("figure", {}, holder, badges),
      element("p", {}, element("a", link, `#${plant.id}`), element("b", {}, `score ${plant.score.toFixed(2)}`)),
      element("p", {}, element("span", {}, size), `${Math.round(100 * plant.diameter)} cm`),
      element("div", {}, ...buttons),
    );
  }
}

// Strings among the children become text, never markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

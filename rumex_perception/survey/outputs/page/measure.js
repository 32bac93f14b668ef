const FINGER = 14; // pixels on the screen within which a tap hits a ring, however small that is
const GLANCE = 300; // milliseconds before a frame can be checked, so a double click checks only one

// Shows the sampled frames one by one, and takes the user's taps.
class Measure {
  constructor(section, frames, checks, review, onChange) {
    Object.assign(this, { section, frames, checks, review, onChange, frame: null, ready: false, problem: "" });
    const part = (id) => section.querySelector(`#${id}`);
    this.parts = Object.fromEntries(
      ["frame", "frame-number", "back", "checked", "sentence", "evidence"].map((id) => [id, part(id)]),
    );
    const unchecked = checks.states.findIndex((state) => !state.checked);
    this.number = unchecked < 0 ? frames.length - 1 : unchecked;
    this.parts.frame.onclick = (event) => event.detail < 2 && this.tap(event);
    this.parts.back.onclick = () => this.show(this.number - 1);
    this.parts.checked.onclick = () => this.ready && this.check();
    this.parts.checked.onkeydown = (event) => event.repeat && event.key !== "Tab" && event.preventDefault();
  }

  async show(number = this.number) {
    if (!this.frames[number]) return;
    const request = (this.request = {});
    Object.assign(this, { number, frame: null, ready: false, problem: "" });
    this.refresh();
    const frame = await GroundFrame.load(number).catch((error) => error);
    if (request !== this.request) return;
    if (frame instanceof GroundFrame) {
      this.frame = frame;
      setTimeout(() => {
        this.ready ||= request === this.request;
        this.refresh();
      }, GLANCE);
    } else {
      this.problem = frame.message;
    }
    this.refresh();
  }

  check() {
    this.checks.update(this.number, { checked: true });
    this.show(this.number + 1);
    this.onChange();
  }

  // A tap near a plant or an earlier tap is about that one, as it would be in the next survey.
  tap({ clientX, clientY }) {
    if (!this.frame) return;
    const box = this.frame.image.getBoundingClientRect();
    const at = [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
    const tap = at.every((share) => share >= 0 && share <= 1) && this.frame.tapAt(at);
    if (!tap) return;
    const { taps } = this.checks.states[this.number];
    const apart = (each) => distance(each.offset, tap.offset);
    const onScreen = ([right, down]) => [right * box.width, down * box.height];
    const [hit] = [...this.frames[this.number].plants, ...taps]
      .filter((each) => apart(each) < survey.samePlant || distance(onScreen(each.at), onScreen(at)) < FINGER)
      .sort((a, b) => apart(a) - apart(b));
    if (hit?.plant) {
      const verdict = hit.plant.found ? "not dock" : "dock";
      this.review.mark(hit.plant.id, this.review.verdicts.get(hit.plant.id) !== verdict && verdict);
    } else {
      this.checks.setTaps(this.number, hit ? taps.filter((each) => each !== hit) : [...taps, tap]);
    }
    this.onChange();
  }

  // The marks of the tapped docks, for a review.
  async marks(states) {
    const marks = [];
    for (const [number, { taps }] of states.entries()) {
      if (!taps.length) continue;
      const frame = await GroundFrame.load(number);
      const others = this.frames[number].plants.filter(({ plant }) => this.review.kindOf(plant) === "not dock");
      marks.push(...taps.map((tap) => frame.markOf(tap, others)));
    }
    return marks;
  }

  refresh() {
    const { parts, frames, number } = this;
    if (this.section.hidden) return;
    if (!frames.length) {
      parts.sentence.textContent = "No frame lies within the ground that was covered, so there is nothing to check.";
      parts.back.hidden = parts.checked.hidden = parts.frame.hidden = true;
      return;
    }
    const tally = tallyOf(frames, this.checks, this.review);
    parts.sentence.textContent = sentenceOf(tally);
    parts.evidence.textContent = evidenceOf(tally);

    const { checked, taps } = this.checks.states[number];
    const rings = [
      ...frames[number].plants.map(({ plant, ...ring }) => ({ ...ring, role: roleOf(plant, this.review) })),
      ...taps.map(({ at }) => ({ at, role: "missed", inside: true })),
    ].filter(({ role }) => role);
    const missed = rings.filter(({ role, inside }) => inside && role === "missed").length;
    const isLast = number === frames.length - 1;
    parts["frame-number"].textContent = `${number + 1} / ${frames.length}${checked ? ", checked" : ""}`;
    parts.back.disabled = number === 0;
    parts.checked.textContent = `${missed || "None"} missed${isLast ? ", finish" : ", next"}`;
    parts.checked.setAttribute("aria-disabled", !this.ready || (isLast && checked));
    this.draw(rings);
  }

  // While the next frame loads the last one stays, so that nothing moves under a finger.
  draw(rings) {
    const { frame, parts } = this;
    if (this.problem) parts.frame.replaceChildren(element("p", {}, this.problem));
    if (!frame) return;
    parts.frame.style.setProperty("--aspect", frame.size[0] / frame.size[1]);
    parts.frame.replaceChildren(frame.image, ...rings.map((ring) => this.ringOf(ring)));
  }

  ringOf({ at, role, inside }) {
    const ring = element("i", { className: inside ? role : `${role} outside` });
    const sides = this.frame.scaleAt(at).map((scale, axis) => (2 * survey.samePlant * scale) / this.frame.size[axis]);
    const [left, top, width, height] = [...at, ...sides].map((share) => `${100 * share}%`);
    Object.assign(ring.style, { left, top, width, height });
    return ring;
  }
}

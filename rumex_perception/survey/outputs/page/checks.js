// What the user has said of each sampled frame: whether it is checked, and the docks tapped in it.
// Each frame is stored by itself, so that a second tab can't erase the work of the first.
class FrameChecks {
  constructor(count, key, onChange) {
    this.keys = Array.from({ length: count }, (_, number) => `rumex-survey-${key}-frame-${number}`);
    this.states = this.keys.map(() => ({ checked: false, taps: [], unsaved: false }));
    this.keys.forEach((_, number) => this.recall(number));
    addEventListener("storage", (event) => {
      if (!this.keys.includes(event.key)) return;
      this.recall(this.keys.indexOf(event.key));
      onChange();
    });
  }

  get taps() {
    return this.states.flatMap((state) => state.taps);
  }

  get unsaved() {
    return this.states.some((state) => state.unsaved);
  }

  setTaps(number, taps) {
    this.update(number, { taps, unsaved: true });
  }

  // Notes that these states, as they were when saving began, are now in a file.
  markSaved(states) {
    states.forEach((state, number) => {
      if (state.unsaved && state.taps === this.states[number].taps) this.update(number, { unsaved: false });
    });
  }

  update(number, changes) {
    this.states[number] = { ...this.states[number], ...changes };
    try {
      localStorage.setItem(this.keys[number], JSON.stringify(this.states[number]));
    } catch {
      // Storage may be blocked or full. The taps then last until the page is closed.
    }
  }

  recall(number) {
    try {
      this.states[number] = JSON.parse(localStorage.getItem(this.keys[number])) ?? this.states[number];
    } catch {
      // Storage may be blocked.
    }
  }
}

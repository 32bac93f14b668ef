// The track, the ground seen and the plants on a canvas that pans and zooms. Units are metres.
class FieldMap {
  constructor(section, survey, review, checks, onPick) {
    Object.assign(this, { survey, review, checks, onPick, selected: null, pointers: new Map() });
    this.canvas = section.querySelector("canvas");
    this.scaleBar = section.querySelector("#scale");
    this.covered = pathOf(survey.covered);
    this.track = pathOf(survey.tracks);
    this.listen();
    this.fit();
    new ResizeObserver(() => (this.moved ? this.redraw() : this.fit())).observe(this.canvas);
  }

  fit() {
    const low = [Infinity, Infinity];
    const high = [-Infinity, -Infinity];
    for (const line of [...this.survey.tracks, ...this.survey.covered]) {
      line.forEach((value, index) => {
        low[index % 2] = Math.min(low[index % 2], value);
        high[index % 2] = Math.max(high[index % 2], value);
      });
    }
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const [across, up] = [0, 1].map((axis) => Math.max(high[axis] - low[axis], 1));
    this.zoom = Math.max(Math.min((width - 50) / across, (height - 110) / up), 1e-4);
    [this.x, this.y] = [(low[0] + high[0]) / 2, (low[1] + high[1]) / 2];
    this.moved = false;
    this.redraw();
  }

  toScreen({ x, y }) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    return [width / 2 + (x - this.x) * this.zoom, height / 2 - (y - this.y) * this.zoom];
  }

  pan(right, down) {
    this.x -= right / this.zoom;
    this.y += down / this.zoom;
    this.moved = true;
    this.redraw();
  }

  // Zooms about the given pixel, so that the ground under it stays in place.
  zoomBy(factor, left = this.canvas.clientWidth / 2, top = this.canvas.clientHeight / 2) {
    const [right, down] = [left - this.canvas.clientWidth / 2, top - this.canvas.clientHeight / 2];
    this.pan(-right, -down);
    this.zoom = Math.min(Math.max(this.zoom * factor, 1e-4), 2000);
    this.pan(right, down);
  }

  select(plant) {
    this.selected = plant;
    const [left, top] = this.toScreen(plant);
    if (left < 0 || top < 0 || left > this.canvas.clientWidth || top > this.canvas.clientHeight) {
      [this.x, this.y] = [plant.x, plant.y];
    }
    this.redraw();
  }

  listen() {
    const { canvas, pointers } = this;
    let travel = 0;
    const spread = () => {
      const [a, b] = pointers.values();
      return Math.hypot(a[0] - b[0], a[1] - b[1]) || 1;
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
      travel = 0;
    };
    canvas.onpointermove = ({ pointerId, offsetX, offsetY }) => {
      if (!pointers.has(pointerId)) return;
      const [left, top] = pointers.get(pointerId);
      const before = pointers.size === 2 && spread();
      pointers.set(pointerId, [offsetX, offsetY]);
      travel += Math.hypot(offsetX - left, offsetY - top);
      this.pan((offsetX - left) / pointers.size, (offsetY - top) / pointers.size);
      if (before) this.zoomBy(spread() / before, offsetX, offsetY);
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      pointers.delete(event.pointerId);
      if (event.type === "pointerup" && travel < 5) this.pick(event.offsetX, event.offsetY);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoomBy(Math.exp(-pixels / 400), event.offsetX, event.offsetY);
    };
  }

  pick(left, top) {
    const [originLeft, originTop] = this.toScreen({ x: 0, y: 0 });
    const [x, y] = [(left - originLeft) / this.zoom, (originTop - top) / this.zoom];
    let [nearest, least] = [null, Infinity];
    for (const plant of this.survey.plants) {
      const apart = Math.hypot(plant.x - x, plant.y - y);
      if (apart < Math.min(least, Math.max(14 / this.zoom, plant.diameter / 2))) {
        [nearest, least] = [plant, apart];
      }
    }
    if (nearest) this.onPick(nearest);
  }

  redraw() {
    this.pending ||= requestAnimationFrame(() => {
      this.pending = 0;
      this.draw();
    });
  }

  draw() {
    const { canvas, zoom } = this;
    const { clientWidth: width, clientHeight: height } = canvas;
    const style = getComputedStyle(canvas);
    const color = (name) => style.getPropertyValue(`--${name.replace(" ", "-")}`);
    const [left, top] = this.toScreen({ x: 0, y: 0 });
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);

    pen.save();
    pen.transform(zoom, 0, 0, -zoom, left, top);
    [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [color("covered"), color("track"), 1 / zoom];
    pen.fill(this.covered, "evenodd");
    pen.stroke(this.track);
    pen.restore();

    const circle = (plant, radius) => {
      const [x, y] = [left + plant.x * zoom, top - plant.y * zoom];
      if (x < -radius || y < -radius || x > width + radius || y > height + radius) return false;
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      return true;
    };
    const dot = Math.min(Math.max(0.06 * zoom, this.survey.plants.length > 500 ? 1.5 : 3), 5);
    pen.lineWidth = 1.5;
    const kinds = { "not dock": [], removed: [], unmarked: [], dock: this.checks.taps };
    for (const plant of this.survey.plants) kinds[this.review.kindOf(plant)].push(plant);
    for (const [kind, plants] of Object.entries(kinds)) {
      const isListed = kind === "unmarked" || kind === "dock";
      pen.fillStyle = pen.strokeStyle = color(kind);
      for (const plant of plants) {
        const reach = (plant.diameter / 2) * zoom;
        if (isListed && reach > 2 * dot && circle(plant, reach)) {
          pen.globalAlpha = 0.16;
          pen.fill();
          pen.globalAlpha = 1;
        }
        if (circle(plant, dot)) isListed ? pen.fill() : pen.stroke();
      }
    }
    [pen.strokeStyle, pen.lineWidth] = [color("ink"), 2.5];
    if (this.selected && circle(this.selected, dot + 6)) pen.stroke();
    this.drawScaleBar();
  }

  drawScaleBar() {
    const longest = 120 / this.zoom;
    const decade = 10 ** Math.floor(Math.log10(longest));
    const metres = decade * [5, 2, 1].find((step) => step * decade <= longest * 1.001);
    this.scaleBar.firstChild.textContent = `${Number(metres.toPrecision(1))} m`;
    this.scaleBar.lastChild.style.width = `${metres * this.zoom}px`;
  }
}

// Each line is x, y, x, y and so on.
function pathOf(lines) {
  const path = new Path2D();
  for (const line of lines) {
    path.moveTo(line[0], line[1]);
    for (let at = 2; at < line.length; at += 2) path.lineTo(line[at], line[at + 1]);
  }
  return path;
}

const TAP_PICTURE = 0.6; // metres across the picture of a tapped dock

// A sampled frame's picture, and the ground under it. A place in it is [right, down] in fractions
// of its size, and an offset is metres ahead of the robot and to its left.
class GroundFrame {
  static async load(number) {
    const [record] = await loadRecords(`frame-${number}`);
    const image = element("img", { src: `data:image/jpeg;base64,${record.picture}`, alt: `Frame ${number + 1}` });
    await image.decode();
    return Object.assign(new GroundFrame(), record, { image });
  }

  // Interpolates the ground grid. The result is null where the picture shows no ground.
  offsetAt(place) {
    const [[low, high], cells] = [this.grid, this.ground.length - 1];
    const [x, y] = place.map((share) => ((share - low) / (high - low)) * cells);
    const [column, row] = [x, y].map((value) => clamp(Math.floor(value), 0, cells - 1));
    const corners = [row, row + 1].flatMap((each) => this.ground[each].slice(column, column + 2));
    if (corners.includes(null)) return null;
    const mix = (a, b, share) => a.map((value, axis) => value + share * (b[axis] - value));
    return mix(mix(corners[0], corners[1], x - column), mix(corners[2], corners[3], x - column), y - row);
  }

  // The pixels that a metre of ground spans at a place, across and down.
  scaleAt(place) {
    const here = this.offsetAt(place);
    return [[1, 0], [0, 1]].map((step) => {
      const next = this.offsetAt(place.map((share, axis) => share + step[axis] / this.size[axis]));
      return here && next ? 1 / distance(here, next) : 0;
    });
  }

  tapAt(at) {
    const offset = this.offsetAt(at);
    if (!offset) return null;
    const [x, y] = along(this.mapAxes, offset);
    return { at, offset, x, y, diameter: 2 * survey.samePlant };
  }

  // An ordinary dock mark, with a crop at the camera's scale. `others` are plants to paint out.
  markOf(tap, others) {
    const side = Math.round(TAP_PICTURE * Math.max(...this.scaleAt(tap.at)));
    const [width, height] = this.size.map((whole) => clamp(side, Math.min(32, whole), whole));
    const [left, top] = [width, height].map((extent, axis) =>
      clamp(Math.round(tap.at[axis] * this.size[axis] - extent / 2), 0, this.size[axis] - extent),
    );
    const canvas = element("canvas", { width, height });
    const pen = canvas.getContext("2d");
    pen.translate(-left, -top);
    pen.drawImage(this.image, 0, 0);
    if (others.length) this.paintOut(pen, others, tap);
    return {
      verdict: "dock",
      time: this.time,
      offset: tap.offset,
      degrees: this.degreeAxes && along(this.degreeAxes, tap.offset),
      deviation: this.deviation,
      diameter: tap.diameter,
      leaves: 0,
      score: 0,
      sightings: 1,
      root: [(tap.at[0] * this.size[0] - left) / width, (tap.at[1] * this.size[1] - top) / height],
      frame_size: this.size,
      picture: canvas.toDataURL("image/jpeg", 0.92).split(",")[1],
    };
  }

  // Fills each plant's disc with the picture's mean colour, and then puts the tapped dock back.
  paintOut(pen, others, tap) {
    const { data } = pen.getImageData(0, 0, pen.canvas.width, pen.canvas.height);
    const sums = [0, 0, 0, 0];
    data.forEach((value, index) => (sums[index % 4] += value));
    pen.fillStyle = `rgb(${sums.slice(0, 3).map((sum) => Math.round((4 * sum) / data.length))})`;
    for (const { at, plant } of others) pen.fill(this.disc(at, plant.diameter / 2));
    pen.clip(this.disc(tap.at, tap.diameter / 2));
    pen.drawImage(this.image, 0, 0);
  }

  disc(place, metres) {
    const path = new Path2D();
    const radii = this.scaleAt(place).map((scale) => scale * metres);
    path.ellipse(place[0] * this.size[0], place[1] * this.size[1], ...radii, 0, 0, 2 * Math.PI);
    return path;
  }
}

// `axes` are where the offsets [0, 0], [1, 0] and [0, 1] lie.
function along([origin, ahead, left], offset) {
  return origin.map((start, axis) => start + offset[0] * (ahead[axis] - start) + offset[1] * (left[axis] - start));
}

function distance(a, b) {
  return Math.hypot(a[0] - b[0], a[1] - b[1]);
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

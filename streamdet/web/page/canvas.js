// Axes, colour scales and heat maps. Nothing here knows about radar.

const style = getComputedStyle(document.documentElement);
export const colour = (name) => style.getPropertyValue(`--${name}`);

// 256 pixels, as ImageData stores them, that run evenly through the given [r, g, b] stops.
export function palette(stops) {
  const bytes = new Uint8ClampedArray(1024).fill(255);
  for (let level = 0; level < 256; level++) {
    const place = (level / 256) * (stops.length - 1);
    const [from, to] = stops.slice(Math.floor(place));
    from.forEach((value, c) => (bytes[4 * level + c] = value + (to[c] - value) * (place % 1)));
  }
  return new Uint32Array(bytes.buffer);
}

// The index into a palette, for a share of its range.
export const level = (share) => Math.max(0, Math.min(255, Math.round(255 * share)));

// The next of 1, 2, 5, 10, 20 and so on.
export function roundedUp(value) {
  const decade = 10 ** Math.floor(Math.log10(value));
  return decade * [1, 2, 5, 10].find((factor) => factor * decade >= value);
}

// About `count` round values from low to high.
export function ticks(low, high, count, smallest = 0) {
  const step = roundedUp(Math.max((high - low) / Math.max(count, 1), smallest));
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

// A cleared canvas with a plotting area inside margins. `x` and `y` map data to pixels.
export class Axes {
  constructor(canvas, [left, top, right, bottom], xRange, yRange) {
    const { clientWidth, clientHeight } = canvas;
    canvas.width = clientWidth * devicePixelRatio;
    canvas.height = clientHeight * devicePixelRatio;
    this.pen = canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = `11px ${colour("mono")}`;
    this.pen.textBaseline = "middle";
    Object.assign(this, { left, top, xRange, yRange });
    this.width = Math.max(clientWidth - left - right, 1);
    this.height = Math.max(clientHeight - top - bottom, 1);
    this.right = left + this.width;
    this.bottom = top + this.height;
    this.box(left, top, this.width, this.height, colour("ground"));
  }

  x(value) {
    const [low, high] = this.xRange;
    return this.left + (this.width * (value - low)) / (high - low);
  }

  y(value) {
    const [low, high] = this.yRange;
    return this.bottom - (this.height * (value - low)) / (high - low);
  }

  valueAtY(pixel) {
    const [low, high] = this.yRange;
    return low + ((high - low) * (this.bottom - pixel)) / this.height;
  }

  box(x, y, width, height, fill) {
    this.pen.fillStyle = fill;
    this.pen.fillRect(x, y, width, height);
  }

  text(words, x, y, align = "center", fill = colour("dim")) {
    Object.assign(this.pen, { fillStyle: fill, textAlign: align });
    this.pen.fillText(words, x, y);
  }

  // Words that stay legible over a picture, and within it.
  tag(words, x, y, fill) {
    const width = this.pen.measureText(words).width + 6;
    const middle = Math.min(Math.max(x, this.left + width / 2), this.right - width / 2);
    this.box(middle - width / 2, y - 8, width, 15, colour("ground"));
    this.text(words, middle, y, "center", fill);
  }

  upright(words, x) {
    this.pen.save();
    this.pen.translate(x, this.top + this.height / 2);
    this.pen.rotate(-Math.PI / 2);
    this.text(words, 0, 0);
    this.pen.restore();
  }

  clipped(draw) {
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(this.left, this.top, this.width, this.height);
    this.pen.clip();
    draw();
    this.pen.restore();
  }

  // Points are [x, y] in data units. A null y lifts the pen.
  line(points, stroke, width = 1.5, dash = []) {
    this.clipped(() => {
      Object.assign(this.pen, { strokeStyle: stroke, lineWidth: width, lineJoin: "round" });
      this.pen.setLineDash(dash);
      this.pen.beginPath();
      points.forEach(([x, y], i) => {
        if (y !== null) this.pen[points[i - 1]?.[1] == null ? "moveTo" : "lineTo"](this.x(x), this.y(y));
      });
      this.pen.stroke();
    });
  }

  xTicks(values, label) {
    for (const value of values) {
      this.box(Math.min(Math.round(this.x(value)), this.right - 1), this.top, 1, this.height + 4, "#ffffff14");
      this.text(label(value), this.x(value), this.bottom + 13);
    }
  }

  yTicks(values, label, grid = "#ffffff14") {
    for (const value of values) {
      this.box(this.left - 4, Math.round(this.y(value)), this.width + 4, 1, grid);
      this.text(label(value), this.left - 8, this.y(value), "right");
    }
  }

  // Fills the whole x range, and y from low to high, with an image.
  image(picture, low, high, smooth) {
    this.pen.imageSmoothingEnabled = smooth;
    const top = this.y(high);
    this.clipped(() => this.pen.drawImage(picture, this.left, top, this.width, this.y(low) - top));
  }

  colourBar(x, colours, [low, high], values, label, title) {
    const bar = heatMap(1, 256, (put) => colours.forEach((pixel, level) => put(0, level, pixel)));
    this.pen.drawImage(bar, x, this.top, 9, this.height);
    for (const value of values) {
      this.text(label(value), x + 14, this.bottom - (this.height * (value - low)) / (high - low), "left");
    }
    this.upright(title, x + 56);
  }
}

// An image that `fill(put)` paints with put(column, row from the bottom, pixel).
export function heatMap(columns, rows, fill) {
  const image = new ImageData(columns, rows);
  const pixels = new Uint32Array(image.data.buffer);
  fill((column, row, pixel) => (pixels[(rows - 1 - row) * columns + column] = pixel));
  const canvas = new OffscreenCanvas(columns, rows);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

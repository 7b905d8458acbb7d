// Writes streets' names along them, main roads first, wherever there is room.

const MAJOR_NAMES_ZOOM = 13.5;
const ALL_NAMES_ZOOM = 15;
const LABEL_CELL_PX = 22; // No two names touch one square of this size.
const REPEAT_PX = 380;

function paintStreetNames(pen, frame, lines) {
  Object.assign(pen, {
    font: "11px system-ui, sans-serif", textAlign: "center", textBaseline: "middle",
    fillStyle: "#c9d4e5", strokeStyle: "#0e131bd0", lineWidth: 3, lineJoin: "round",
  });
  const takenCells = new Set();
  const writtenAt = new Map();

  for (const { name, major, pixels } of lines) {
    if (frame.zoom < (major ? MAJOR_NAMES_ZOOM : ALL_NAMES_ZOOM)) {
      continue;
    }
    for (const spot of spotsAlong(pixels.map(frame.place), frame)) {
      const others = writtenAt.get(name) ?? [];
      if (others.some(({ x, y }) => Math.hypot(x - spot.x, y - spot.y) < REPEAT_PX)) {
        continue;
      }
      const width = pen.measureText(name).width;
      const cells = cellsUnder(spot, width);
      if (spot.straightPx < 0.7 * width || cells.some((cell) => takenCells.has(cell))) {
        continue;
      }
      cells.forEach((cell) => takenCells.add(cell));
      writtenAt.set(name, [...others, spot]);
      writeAt(pen, spot, name);
    }
  }
}

// The places in view where a name could stand on a line, each with the line's angle there.
function* spotsAlong(pixels, frame) {
  const STEP_PX = 120;
  for (let n = 1; n < pixels.length; n++) {
    const from = pixels[n - 1];
    const across = pixels[n].x - from.x;
    const down = pixels[n].y - from.y;
    const straightPx = Math.hypot(across, down);
    const count = Math.max(1, Math.floor(straightPx / STEP_PX));
    for (let step = 0.5; step < count; step++) {
      const spot = { x: from.x + (across * step) / count, y: from.y + (down * step) / count };
      if (frame.holds(spot)) {
        yield { ...spot, straightPx, angle: Math.atan(down / across) };
      }
    }
  }
}

function cellsUnder({ x, y, angle }, width) {
  const cells = [];
  for (let along = -width / 2 - 6; along <= width / 2 + 12; along += 6) {
    const column = Math.floor((x + along * Math.cos(angle)) / LABEL_CELL_PX);
    const row = Math.floor((y + along * Math.sin(angle)) / LABEL_CELL_PX);
    cells.push(`${column},${row}`);
  }
  return cells;
}

function writeAt(pen, { x, y, angle }, text) {
  pen.save();
  pen.translate(x, y);
  pen.rotate(angle);
  pen.strokeText(text, 0, 0);
  pen.fillText(text, 0, 0);
  pen.restore();
}

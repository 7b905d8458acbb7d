// The streets: a tile server's, or else the model's named lines and the fleet's own tracks.

const SQUARE_M = 20;
const EQUATOR_M = 40075017;
const SHADE_OPACITIES = [0.1, 0.17, 0.27, 0.42];
const STREET_COLOUR = "#c3d2ea";
const MINOR_STREETS_ZOOM = 12;
const LAST_TILE_ZOOM = 18; // Closer in, these tiles are enlarged, as many servers have no more.

function showBackdrop(map, store, { tiles, credit }) {
  if (tiles) {
    document.body.classList.add("tiled");
    L.tileLayer(tiles, { attribution: creditHtml(credit), maxZoom: MAX_ZOOM, maxNativeZoom: LAST_TILE_ZOOM }).addTo(map);
    return;
  }
  let squares = [];
  let lines = [];
  const redrawStreets = addCanvas(map, "streets", (pen, frame) => {
    const pixelM = (EQUATOR_M * Math.cos((map.getCenter().lat * Math.PI) / 180)) / (256 * 2 ** frame.zoom);
    // Beside named lines the squares are faint, and matter only where the lines end.
    const strength = lines.length ? 0.3 : 1;
    paintSquares(pen, frame, squares, SQUARE_M / pixelM, strength);
    paintLines(pen, frame, lines);
  });
  const redrawNames = addCanvas(map, "labels", (pen, frame) => paintStreetNames(pen, frame, lines));

  store.subscribe(["data"], ({ data }) => {
    if (data) {
      squares = positionsOf(data.streets).map((position, n) => ({ ...worldPixel(position), shade: data.shades[n] }));
      lines = data.street_lines.map((line) => ({ ...line, pixels: positionsOf(line.steps).map(worldPixel) }));
      lines.sort((a, b) => b.major - a.major);
      redrawStreets();
      redrawNames();
    }
  });
}

// The credit stays text, but for links written as <a href="https://...">text</a>.
function creditHtml(credit) {
  const pieces = credit.replaceAll("&copy;", "©").split(/<a\s[^>]*?href=["'](https?:[^"']+)["'][^>]*>(.*?)<\/a>/);
  const holder = element("span", "", pieces[0]);
  for (let n = 1; n < pieces.length; n += 3) {
    const [href, text, after] = pieces.slice(n, n + 3);
    holder.append(Object.assign(element("a", "", text), { href, target: "_blank", rel: "noopener" }), after);
  }
  return holder.innerHTML;
}

function paintSquares(pen, frame, squares, side, strength) {
  pen.fillStyle = STREET_COLOUR;
  for (const square of squares) {
    const pixel = frame.place(square);
    if (frame.holds(pixel)) {
      pen.globalAlpha = strength * SHADE_OPACITIES[square.shade];
      pen.fillRect(pixel.x - side / 2, pixel.y - side / 2, side, side);
    }
  }
}

function paintLines(pen, frame, lines) {
  const width = Math.max(0.6, 1.6 ** (frame.zoom - CITY_ZOOM));
  Object.assign(pen, { strokeStyle: STREET_COLOUR, lineCap: "round", lineJoin: "round" });
  for (const major of frame.zoom < MINOR_STREETS_ZOOM ? [true] : [false, true]) {
    pen.beginPath();
    for (const line of lines.filter((one) => one.major === major)) {
      tracePath(pen, line.pixels.map(frame.place));
    }
    pen.globalAlpha = major ? 0.3 : 0.18;
    pen.lineWidth = major ? 1.8 * width : width;
    pen.stroke();
  }
}

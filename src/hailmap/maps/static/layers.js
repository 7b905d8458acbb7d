// The backdrop of streets, and the layers of areas with their legend.

const $ = (id) => document.getElementById(id);

// Names come from users' files, so they only ever become text nodes.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const COLOURS = ["#27336b", "#2a5f9e", "#2193a8", "#43c08f", "#b4e36b"];
const SHADES = ["#27303f", "#3a4659", "#56657d", "#8394af"];
const STREET_M = 20;

function streetLayer({ streets: [northSteps, eastSteps], shades }) {
  let lat = 0, lon = 0;
  const squares = shades.map((shade, n) => {
    lat += northSteps[n];
    lon += eastSteps[n];
    return { ...L.CRS.EPSG3857.latLngToPoint(L.latLng(lat / 1e5, lon / 1e5), 0), shade };
  }).sort((a, b) => a.shade - b.shade);
  const worldM = 40075017 * Math.cos(lat / 1e5 * Math.PI / 180);
  const Streets = L.GridLayer.extend({
    createTile({ x, y, z }) {
      const side = 256 * Math.ceil(devicePixelRatio), scale = 2 ** z * side / 256;
      const tile = Object.assign(document.createElement("canvas"), { width: side, height: side });
      const pen = tile.getContext("2d");
      const radius = Math.max(0.5, 0.62 * STREET_M * 256 * scale / worldM);
      for (const square of squares) {
        const left = square.x * scale - x * side, top = square.y * scale - y * side;
        if (left < -radius || top < -radius || left > side + radius || top > side + radius) continue;
        pen.fillStyle = SHADES[square.shade];
        pen.beginPath();
        pen.arc(left, top, radius, 0, 7);
        pen.fill();
      }
      return tile;
    },
  });
  return new Streets();
}

function areaLayer(map, data) {
  const titles = {
    pickups: "Pick-ups an hour",
    wait: "Minutes to a fare, once there",
    trip_value: `A fare's value (${data.basis})`,
  };
  const renderer = L.canvas({ pane: "areas" });
  let values = [], title = "";
  const shapes = data.outlines.map((outline, n) =>
    L.GeoJSON.geometryToLayer(outline, { renderer, stroke: false, fillOpacity: 0.42 })
      .bindTooltip(() => element("div", "", `${data.names[n] || data.areas[n]}\n${title}: ${values[n]}`), { sticky: true }));

  // One scale for all hours, so that moving the slider shows a real change.
  const steps = {};
  for (const [name, slots] of Object.entries(data.layers)) {
    const sorted = Float32Array.from(slots.flat().filter(Boolean)).sort();
    const shares = { pickups: [0.4, 0.7, 0.88, 0.97], wait: [0.05, 0.15, 0.35, 0.6], trip_value: [0.2, 0.5, 0.8, 0.95] }[name];
    steps[name] = shares.map((share) => +(sorted[Math.floor(share * sorted.length)] ?? 0).toPrecision(2));
  }

  return function show(name, slot) {
    values = data.layers[name]?.[slot] ?? [];
    title = titles[name];
    const colours = name === "wait" ? [...COLOURS].reverse() : COLOURS;
    shapes.forEach((shape, n) => {
      if (!values[n]) return shape.remove();
      shape.setStyle({ fillColor: colours[steps[name].filter((step) => values[n] >= step).length] }).addTo(map);
    });
    $("legend").replaceChildren();
    if (!steps[name]) return;
    const keys = [`< ${steps[name][0]}`, ...steps[name].map((step) => `${step}+`)].map((text, n) => {
      const key = element("span", "", text);
      key.style.borderColor = colours[n];
      return key;
    });
    $("legend").append(title, element("div", "", ...keys));
  };
}

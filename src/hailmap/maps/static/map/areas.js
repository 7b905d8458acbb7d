// The layer of coloured areas, and its legend.

const CLASS_COLOURS = ["#27996f", "#175f66", "#17425e", "#172d4b", "#151e33"]; // Best first.
const CLASS_SHARES = [0.05, 0.15, 0.35, 0.65]; // Of the areas, up to the end of each class.
const MOST_BEST_AREAS = 10;

function layerTitle(layer, basis) {
  return {
    pickups: "Pick-ups an hour",
    wait: "Minutes to a fare, once there",
    trip_value: basis === "occupied minutes" ? "Minutes that a trip lasts" : "What a fare pays",
  }[layer];
}

function rounded(value) {
  return +value.toFixed(value < 1 ? 2 : 1);
}

// Splits one hour's values into classes, best first. An area is in the first whose limit it beats.
function classesOf(values, lowIsBest) {
  const sign = lowIsBest ? 1 : -1;
  const sorted = values.filter(Boolean).map(rounded).sort((a, b) => sign * (a - b));
  const counts = CLASS_SHARES.map((share) => Math.ceil(share * sorted.length));
  counts[0] = Math.min(counts[0], MOST_BEST_AREAS);
  const limits = [...new Set(counts.map((count) => sorted[count]))].filter((limit) => limit && limit !== sorted[0]);

  const classes = limits.map((limit) => ({
    label: `${lowIsBest ? "<" : ">"} ${limit}`,
    holds: (value) => sign * rounded(value) < sign * limit,
  }));
  if (sorted.length) {
    classes.push({ label: `${lowIsBest ? "≥" : "≤"} ${limits.at(-1) ?? sorted[0]}`, holds: () => true });
  }
  return classes.map((one, n) => ({ ...one, colour: CLASS_COLOURS[n] }));
}

function showLegend(title, classes) {
  const keys = classes.map(({ label, colour }) => {
    const swatch = element("i", "");
    swatch.style.background = colour;
    return element("span", "", swatch, label);
  });
  const scale = keys.length ? element("div", "", ...keys) : ": too few pick-ups at this hour";
  $("legend").replaceChildren(...(title ? [title, scale] : []));
}

// Gives a function that describes the area under the pointer.
function showAreas(map, store) {
  const renderer = L.canvas({ pane: "areas" });
  const drawn = L.layerGroup().addTo(map);
  let shapes = [];
  let values = [];
  let title = null;

  store.subscribe(["data"], ({ data }) => {
    drawn.clearLayers();
    const style = { renderer, stroke: false, fillOpacity: 1, interactive: false };
    shapes = data?.outlines.map((outline) => L.GeoJSON.geometryToLayer(outline, style)) ?? [];
  });

  store.subscribe(["data", "moment", "layer"], (state) => {
    const { data, moment } = state;
    if (!data || !moment) {
      return;
    }
    const layer = shownLayer(state);
    const slotValues = data.layers[layer]?.[moment.hour + (moment.day === "weekend" ? 24 : 0)] ?? [];
    if (slotValues === values) {
      return;
    }
    values = slotValues;
    title = layerTitle(layer, data.basis);
    const classes = classesOf(values, layer === "wait");
    shapes.forEach((shape, n) => {
      if (values[n]) {
        drawn.addLayer(shape.setStyle({ fillColor: classes.find((one) => one.holds(values[n])).colour }));
      } else {
        drawn.removeLayer(shape);
      }
    });
    showLegend(title, classes);
  });

  return function describeArea({ layerPoint }) {
    // Leaflet's own hover events skip quick moves, and would name the area before.
    const pointedAt = shapes.findIndex((shape) => drawn.hasLayer(shape) && shape._containsPoint(layerPoint));
    if (pointedAt < 0) {
      return null;
    }
    const { names, addresses } = store.get().data;
    const place = placeWords({ name: names[pointedAt] || addresses[pointedAt] || "This area", address: addresses[pointedAt] });
    return [place.title, place.address, `${title}: ${rounded(values[pointedAt])}`];
  };
}

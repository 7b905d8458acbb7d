// The advice for one position: its cards, its warnings and its marks on the map.

const ADVICE_COLOUR = "#ffc933";
const OFF_STREET_M = 400;
const OUT_OF_TOWN_M = 20000; // From here on, the service's own note says so.

function showAdvice(map, store) {
  const drawn = L.featureGroup().addTo(map);
  let streets = [];
  store.subscribe(["data"], ({ data }) => {
    streets = data ? [data.streets, ...data.street_lines.map((line) => line.steps)].flatMap(positionsOf) : [];
  });

  store.subscribe(["advice"], (state) => {
    const { advice } = state;
    const areas = advice?.areas ?? [];
    const notes = advice ? [offStreetWords(streets, advice.from), ...advice.notes].filter(Boolean) : [];
    fillList($("areas"), areas.map((area, n) => adviceCard(store, area, n + 1)));
    $("notes").replaceChildren(...notes.map((note) => element("li", "", note)));
    drawn.clearLayers();
    if (advice) {
      drawAdvice(drawn, state);
      if (!advice.isRenewal && !map.getBounds().contains(drawn.getBounds())) {
        map.fitBounds(drawn.getBounds(), { padding: [40, 40], maxZoom: STREET_ZOOM, animate: false });
      }
    }
  });

  const told = ["advice", "data", "lat", "driver", "fleet", "serviceFailure", "adviceFailure", "positionFailure"];
  store.subscribe(told, (state) => {
    const failure = state.positionFailure ?? (state.advice ? null : state.serviceFailure ?? state.adviceFailure);
    setText($("failure-title"), failure?.title);
    setText($("failure-message"), failure?.message);
    $("failure").classList.toggle("warning", Boolean(failure));
    setText($("status"), failure ? "" : statusWords(state));
    // The first card shows the same, so this is only for a screen reader.
    $("status").classList.toggle("unseen", Boolean(state.advice?.areas.length));
  });
}

function statusWords(state) {
  const { data, advice } = state;
  if (!data) {
    return "Loading the city…";
  }
  if (!askedPosition(state)) {
    return "Click the map, search for a place or enter a driver, to see where a vacant cab should go.";
  }
  if (!advice) {
    return "Asking for advice…";
  }
  return advice.areas.length ? `Best place: ${placeWords(advice.areas[0]).title}` : "No advice for this position.";
}

function offStreetWords(streets, position) {
  const metres = nearest(streets, position)?.metres;
  if (!(metres > OFF_STREET_M && metres < OUT_OF_TOWN_M)) {
    return null;
  }
  return `This position is ${(metres / 1000).toFixed(1)} km from the nearest known street, perhaps in the water. Choose one on a street.`;
}

function adviceCard(store, area, rank) {
  const state = store.get();
  const { title, address } = placeWords(area);
  const text = caption(title, [address, driveWords(area)].filter(Boolean).join(" · "));
  const gains = [waitWords(area), scoreWords(area, shownGoal(state), state.data.basis)];
  const doubts = rank === 1 ? [rangeWords(area), evidenceWords(area)] : [];
  text.append(...gains.filter(Boolean).map((line) => element("span", "gain", line)));
  text.append(...doubts.filter(Boolean).map((line) => element("small", "", line)));
  return { parts: [element("span", "rank", rank), text], onChoose: () => lookAt(store, area.points[0] ?? area) };
}

function drawAdvice(drawn, { advice, data }) {
  const style = { color: ADVICE_COLOUR, interactive: false };
  advice.areas.forEach((area, n) => {
    const outline = data.outlines[data.areas.indexOf(area.area)];
    if (outline) {
      L.GeoJSON.geometryToLayer(outline, { ...style, weight: 1.5, fill: false }).addTo(drawn);
    }
    for (const point of area.points.slice(1)) {
      L.circleMarker(latLng(point), { ...style, radius: 2, weight: 1, fillOpacity: 1 }).addTo(drawn);
    }
    badgeMarker(area.points[0] ?? area, element("span", n ? "rank" : "rank first", n + 1), 2000 - 100 * n).addTo(drawn);
  });
  const route = [advice.from, ...(advice.areas[0]?.route ?? [])];
  L.polyline(route.map(latLng), { ...style, weight: 3.5, dashArray: "1 7" }).addTo(drawn);
  badgeMarker(advice.from, element("span", "here"), 1000).addTo(drawn);
}

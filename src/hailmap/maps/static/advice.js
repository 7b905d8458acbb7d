// One cab's ranked areas, on the map and as a list.

const CAB_COLOUR = "#ffc933";

function reasons(area, goal) {
  const drive = area.drive_min === 0 ? "Stay here" : area.drive_min && `${Math.max(1, Math.round(area.drive_min))} min drive`;
  const score = { earnings: `takes ${area.score.toFixed(1)} an hour`, demand: `${Math.round(100 * area.score)} % of next pick-ups` }[goal];
  return `${[drive, score].filter(Boolean).join(" · ")}\n${area.pickups} pick-up${area.pickups === 1 ? "" : "s"} seen at this hour`.trim();
}

function adviceLayer(map, data) {
  const drawn = L.featureGroup().addTo(map);
  const outlines = new Map(data.areas.map((area, n) => [area, data.outlines[n]]));

  function item(area, rank, goal) {
    const stop = area.points[0] ?? area, badge = () => element("span", "rank", rank);
    if (outlines.has(area.area)) {
      L.geoJSON(outlines.get(area.area), { interactive: false, style: { color: CAB_COLOUR, weight: 2, fillOpacity: 0.1 } }).addTo(drawn);
    }
    for (const point of area.points.slice(1)) {
      L.circleMarker([point.lat, point.lon], { radius: 3, color: CAB_COLOUR, weight: 1, fillOpacity: 1, interactive: false }).addTo(drawn);
    }
    const icon = L.divIcon({ html: badge(), className: "", iconSize: [26, 26] });
    L.marker([stop.lat, stop.lon], { icon, zIndexOffset: -100 * rank })
      .bindTooltip(() => element("div", "", area.name ?? area.area)).addTo(drawn);

    const button = element("button", "", badge(), element("span", "name", area.name ?? area.area), element("span", "why", reasons(area, goal)));
    if (area.wait_min !== null) {
      const range = `${Math.round(area.wait_low_min)} to ${Math.round(area.wait_high_min)}`;
      button.append(element("span", "wait", area.wait_min.toFixed(1), element("small", "", "min to a fare"), element("small", "", range)));
    }
    button.onclick = () => map.flyTo([stop.lat, stop.lon], 17, { duration: 0.5 });
    return element("li", "", button);
  }

  return function show(cab, goal, { areas, notes }) {
    drawn.clearLayers();
    const [first] = areas;
    if (first) L.polyline([cab, ...first.route.map(({ lat, lon }) => [lat, lon])], { color: "#fff", weight: 2, dashArray: "2 7", interactive: false }).addTo(drawn);
    L.circleMarker(cab, { radius: 8, color: "#fff", weight: 3, fillColor: "#2f7bff", fillOpacity: 1, interactive: false }).addTo(drawn);
    $("areas").replaceChildren(...areas.map((area, n) => item(area, n + 1, goal)));
    $("notes").replaceChildren(...notes.map((note) => element("li", "", note)));
    if (!map.getBounds().contains(drawn.getBounds())) map.fitBounds(drawn.getBounds(), { padding: [30, 30], maxZoom: 15 });
  };
}

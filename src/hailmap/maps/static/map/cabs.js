// The live fleet on the map: cabs by status, where each was sent, queues and shortages.

const STATUS_COLOURS = { vacant: "#ffffff", occupied: "#f0688a", booked: "#b28cff", off: "#7b879a" };
const POINTING_PX = 7;
const MOST_SHORTAGES = 6;

function showCabs(map, store) {
  const badges = L.layerGroup().addTo(map);
  const redraw = addCanvas(map, "cabs", (pen, frame) => paintFleet(pen, frame, store.get()));
  store.subscribe(["fleet", "driver"], redraw);
  store.subscribe(["fleet"], (state) => {
    badges.clearLayers();
    const { stands, short } = livePlaces(state);
    stands.forEach((stand) => badgeMarker(stand, queueBadge(stand)).addTo(badges));
    short.forEach((place) => badgeMarker(place, shortageBadge(place), 500).addTo(badges));
  });
}

// The queues, longest first, and the worst shortages. Neither is known without a running feed.
function livePlaces(state) {
  const { stands, short } = feedRuns(state) ? state.fleet : { stands: [], short: [] };
  return { stands: [...stands].sort((a, b) => b.cabs - a.cabs), short: short.slice(0, MOST_SHORTAGES) };
}

function queueBadge({ cabs }) {
  return element("span", "queue", cabs);
}

function shortageBadge({ cabs_short }) {
  return element("span", "shortage", `+${cabs_short}`);
}

function paintFleet(pen, frame, state) {
  const cabs = state.fleet?.cabs ?? [];
  const pixelOf = (position) => frame.place(worldPixel(position));
  const radius = Math.min(6, Math.max(2, frame.zoom - (cabs.length > 1000 ? 11 : 10)));
  pen.globalAlpha = feedRuns(state) ? 1 : 0.4;

  function paintTargets(sent, colour, width) {
    pen.beginPath();
    for (const cab of sent.filter((one) => one.target)) {
      const target = pixelOf(cab.target);
      tracePath(pen, [pixelOf(cab), target]);
      pen.rect(target.x - 2, target.y - 2, 4, 4);
    }
    Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke();
  }

  paintTargets(cabs, "#ffffff59", 1);
  Object.assign(pen, { strokeStyle: "#0e131b", lineWidth: 1 });
  // Vacant cabs come last, so that they lie on top.
  for (const [status, colour] of Object.entries(STATUS_COLOURS).reverse()) {
    pen.fillStyle = colour;
    for (const { x, y } of cabs.filter((cab) => cab.status === status).map(pixelOf).filter(frame.holds)) {
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
      pen.stroke();
    }
  }

  const chosen = driversCab(state);
  if (chosen) {
    const { x, y } = pixelOf(chosen);
    paintTargets([chosen], "#ffffff", 2);
    pen.beginPath();
    pen.arc(x, y, 14, 0, 2 * Math.PI);
    pen.stroke();
  }
}

function cabUnder(map, { fleet }, { latlng, containerPoint }) {
  const cab = nearest(fleet?.cabs ?? [], { lat: latlng.lat, lon: latlng.lng })?.place;
  const isPointedAt = cab && map.latLngToContainerPoint(latLng(cab)).distanceTo(containerPoint) <= POINTING_PX;
  return isPointedAt ? cab : null;
}

// A cab in words: who and what it is, and where it was sent.
function cabWords({ driver, status, target }, data) {
  const NAMING_M = 300;
  const near = target && nearest(data?.places ?? [], target);
  const sentTo = near?.metres < NAMING_M ? placeWords(near.place).title : target && `${target.lat.toFixed(4)}, ${target.lon.toFixed(4)}`;
  return [`${driver} is ${status}`, sentTo && `Sent to ${sentTo}`];
}

// The live fleet in words: the feed's age, the counts, the shortages and the queues.

function showFleetPanel(store) {
  store.subscribe(["fleet", "fleetFailure"], (state) => {
    const { fleet, fleetFailure } = state;
    const cabs = fleet?.cabs ?? [];
    const needsUser = Boolean(fleetFailure) && !fleetFailure.isPassing;
    const [health, words] = feedHealth(state);
    $("feed").className = health;
    setText($("feed"), words);
    // Without cabs the map takes the panel's room. A passing failure leaves the layout as it is.
    if (!fleetFailure?.isPassing) {
      $("fleet").hidden = !cabs.length && !needsUser;
    }
    setText($("fleet-note"), fleetNote(state));
    showCounts(cabs);
    showPlaces(store);
  });

  store.subscribe(["fleet", "driver", "lat", "data"], (state) => {
    $("cab").hidden = !state.driver;
    $("cab").replaceChildren(caption(...driverWords(state)));
  });
}

function driverWords(state) {
  const cab = driversCab(state);
  const isPlaced = state.lat !== null;
  if (cab) {
    const caveat = isPlaced ? "Below: for the chosen position, not the cab's own." : "Below: as if no other cab were advised.";
    return [...cabWords(cab, state.data), caveat];
  }
  return [`Driver ${state.driver}`, !isPlaced && "No live position is known, so choose one on the map."];
}

function ageWords(seconds) {
  if (seconds < 90) {
    return `${Math.round(seconds)} s`;
  }
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

// A class for the feed's light, and its words.
function feedHealth(state) {
  const { fleet, fleetFailure } = state;
  if (fleetFailure) {
    return fleetFailure.isPassing ? ["bad", "No connection"] : ["", "Cabs are locked"];
  }
  if (fleet?.feed_age_s == null) {
    return ["", "No live feed"];
  }
  const age = ageWords(fleet.feed_age_s);
  return feedRuns(state) ? ["good", `Live, ${age} ago`] : ["bad", `Feed stopped ${age} ago`];
}

function fleetNote(state) {
  const { fleetFailure } = state;
  if (fleetFailure?.kind === "needsKey") {
    return "Enter the fleet's key to see its cabs. It is not the key that drivers have.";
  }
  if (fleetFailure) {
    return fleetFailure.message;
  }
  return feedRuns(state) ? "" : "No fixes are coming in. Cabs are shown where they were last heard of.";
}

function showCounts(cabs) {
  const tiles = Object.entries(STATUS_COLOURS).map(([status, colour]) => {
    const dot = element("i", "");
    dot.style.background = colour;
    const count = cabs.filter((cab) => cab.status === status).length;
    return element("li", "", element("b", "", count.toLocaleString("en")), " ", element("span", "", dot, status));
  });
  const sent = cabs.filter((cab) => cab.target).length;
  $("counts").replaceChildren(...(cabs.length ? tiles : []));
  setText($("sent"), sent ? `${counted(sent, "cab")} sent, each with a line to its place` : "");
}

function showPlaces(store) {
  const state = store.get();
  const { stands, short } = livePlaces(state);
  const row = (place, badge, detail) => ({
    parts: [badge, caption(placeWords(place).title, detail)],
    onChoose: () => lookAt(store, place),
  });
  fillList($("short"), short.map((place) => {
    const detail = `${counted(place.cabs_short, "cab")} short, ${counted(Math.round(place.pickups_an_hour), "pick-up")} an hour`;
    return row(place, shortageBadge(place), detail);
  }));
  fillList($("queues"), stands.map((stand) => {
    const detail = `${counted(stand.cabs, "cab")}, about ${wholeMinutes(stand.wait_min)} min to a fare`;
    return row(stand, queueBadge(stand), detail);
  }));
  $("short").parentElement.hidden = !feedRuns(state) || !state.data?.goals.includes("wait");
  $("none-short").hidden = short.length > 0;
  $("queues").parentElement.hidden = !stands.length;
}

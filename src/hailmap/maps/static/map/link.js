// Keeps the choices in the link's fragment, which a browser never sends to a server.

function numberOrNull(text) {
  return text?.trim() && Number.isFinite(+text) ? +text : null;
}

function choicesInLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  const text = (name) => link.get(name) || null;
  const [lat, lon, radius, hour] = ["lat", "lon", "radius", "hour"].map((name) => numberOrNull(text(name)));
  const view = text("view")?.split(",").map(numberOrNull) ?? [];
  const isHour = Number.isInteger(hour) && hour >= 0 && hour < 24;
  return {
    ...NO_CHOICES,
    ...(lat !== null && lon !== null && { lat, lon }),
    driver: text("driver"),
    goal: text("goal"),
    radius: radius || null,
    layer: text("layer"),
    view: view.length === 3 && !view.includes(null) ? view.join() : null,
    time: text("time"),
    // A time has its own hour and kind of day.
    ...(!text("time") && { hour: isHour ? hour : null, day: text("day") }),
  };
}

// A new position or driver is a step in the browser's history. Other choices change that step.
function followLink(store) {
  const subjectOf = ({ lat, lon, driver }) => JSON.stringify([lat, lon, driver]);
  store.set(choicesInLink());
  addEventListener("hashchange", () => store.set(choicesInLink()));

  store.subscribe(Object.keys(NO_CHOICES), (state) => {
    const chosen = Object.keys(NO_CHOICES).filter((name) => state[name] !== null);
    const fragment = `#${new URLSearchParams(chosen.map((name) => [name, state[name]]))}`;
    if (subjectOf(state) === subjectOf(choicesInLink())) {
      history.replaceState(null, "", fragment);
    } else {
      history.pushState(null, "", fragment);
    }
  });
}

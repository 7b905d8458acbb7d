// Finds places, streets and cabs by name, and positions by their coordinates.

const MOST_RESULTS = 7;
const COORDINATES = /^\(?\s*([-+]?\d+(?:\.\d+)?)°?[\s,;]+([-+]?\d+(?:\.\d+)?)°?\s*\)?$/;

// Text without its case and accents.
function folded(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

function searchEntry(title, detail, target) {
  return { ...target, title, detail, folded: folded(title), text: folded(`${title} ${detail ?? ""}`) };
}

// Each street at the middle of its longest line, and then the places, busiest first.
function placeEntries({ places, street_lines }) {
  const longest = new Map();
  for (const line of street_lines) {
    if (line.steps[0].length > (longest.get(line.name)?.steps[0].length ?? 0)) {
      longest.set(line.name, line);
    }
  }
  const streets = [...longest.values()].map(({ name, steps }) => {
    const positions = positionsOf(steps);
    return searchEntry(name, null, positions[Math.floor(positions.length / 2)]);
  });
  const stops = places.map((place) => {
    const { title, address } = placeWords(place);
    return searchEntry(title, address, place);
  });
  return [...streets, ...stops];
}

// The entries that hold every word: whole titles first, then titles that begin so, then the rest.
function matches(entries, text) {
  const [, lat, lon] = text.match(COORDINATES) ?? [];
  if (Math.abs(lat) <= 90 && Math.abs(lon) <= 180) {
    return [searchEntry(`${lat}, ${lon}`, "Latitude, longitude", { lat: +lat, lon: +lon })];
  }
  const wanted = folded(text);
  const words = wanted.split(/[\s,&]+/).filter((word) => word !== "and");
  const closeness = (entry) => (entry.folded === wanted) + entry.folded.startsWith(wanted);
  const found = entries.filter((entry) => words.every((word) => entry.text.includes(word)));
  const firstOfTitle = new Map();
  for (const entry of found.sort((a, b) => closeness(b) - closeness(a))) {
    firstOfTitle.set(entry.title, firstOfTitle.get(entry.title) ?? entry);
  }
  return [...firstOfTitle.values()].slice(0, MOST_RESULTS);
}

// Calls `onFound` with the chosen result: a position, and for a cab its `driver`.
function wireSearch(store, onFound) {
  const form = $("search");
  const input = $("query");
  let places = [];
  store.subscribe(["data"], ({ data }) => {
    places = data ? placeEntries(data) : [];
  });

  function choose(entry) {
    input.value = entry.title;
    input.focus();
    $("found").hidden = true;
    lookAt(store, entry);
    onFound(entry);
  }

  function search() {
    const text = input.value.trim();
    const cabs = store.get().fleet?.cabs.map((cab) => searchEntry(cab.driver, `Cab, ${cab.status}`, cab)) ?? [];
    const found = text ? matches([...cabs, ...places], text) : [];
    fillList($("results"), found.map((entry) => ({ parts: [caption(entry.title, entry.detail)], onChoose: () => choose(entry) })));
    setText($("no-results"), found.length ? "" : "Nothing has that name. Try a street, or a latitude and longitude.");
    $("found").hidden = !text;
    return found;
  }

  input.oninput = search;
  form.onsubmit = (event) => {
    event.preventDefault();
    const [first] = search();
    if (first) {
      choose(first);
    }
  };
  form.onkeydown = (event) => {
    const stops = [input, ...$("results").querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      stops[stops.indexOf(event.target) + step]?.focus();
    } else if (event.key === "Escape") {
      input.focus();
      $("found").hidden = true;
    }
  };
  // Pressing a result leaves the focus in the field, so the list stays open for the click.
  $("found").onmousedown = (event) => event.preventDefault();
  form.addEventListener("focusout", ({ relatedTarget }) => {
    $("found").hidden ||= !form.contains(relatedTarget);
  });
  $("city").addEventListener("click", () => form.reset());
}

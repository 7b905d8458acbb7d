// The small map: the cab, the route and the place, over the streets around them.

const MAP_MARGIN_PX = 44;
const FEWEST_METRES_A_PX = 1.6;
const TRACK_WIDTH_M = 26;
const LETTER_PX = 6.5;
const MOST_STREET_NAMES = 8;
const PIN = "c-4-11-14-16-14-26a14 14 0 0 1 28 0c0 10-10 15-14 26zm0-31a5 5 0 0 0 0 10a5 5 0 0 0 0-10z";

function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    made.setAttribute(name, value);
  }
  made.textContent = text;
  return made;
}

// The view that shows all `positions`: its centre, its scale, and `pixel` to place a position in it.
function fittedView(positions, width, height) {
  const [origin] = positions;
  const offsets = positions.map((position) => offsetM(origin, position));
  const easts = offsets.map(({ east }) => east);
  const norths = offsets.map(({ north }) => north);
  const span = (values) => Math.max(...values) - Math.min(...values);
  const middle = (values) => (Math.max(...values) + Math.min(...values)) / 2;
  const room = (side) => Math.max(side - 2 * MAP_MARGIN_PX, side / 4);
  const metresAPx = Math.max(FEWEST_METRES_A_PX, span(easts) / room(width), span(norths) / room(height));
  const centre = {
    lat: origin.lat + middle(norths) / METRES_A_DEGREE,
    lon: origin.lon + middle(easts) / METRES_A_DEGREE / Math.cos(origin.lat * Math.PI / 180),
  };

  function pixel(position) {
    const { east, north } = offsetM(centre, position);
    return { x: width / 2 + east / metresAPx, y: height / 2 - north / metresAPx };
  }

  return { centre, width, height, metresAPx, pixel, reachM: metresAPx * Math.max(width, height) / 2 };
}

function pathThrough(pixels) {
  return `M${pixels.map(({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;
}

// Places along a street for its name, each with the angle that keeps the name upright.
function labelPlaces(pixels) {
  return pixels.slice(1).flatMap((to, n) => {
    const from = pixels[n];
    const angle = Math.atan((to.y - from.y) / (to.x - from.x)) * 180 / Math.PI;
    const count = Math.min(Math.floor(Math.hypot(to.x - from.x, to.y - from.y) / 30), 50);
    return Array.from({ length: count }, (_, step) => {
      const share = (step + 0.5) / count;
      return { x: from.x + share * (to.x - from.x), y: from.y + share * (to.y - from.y), angle };
    });
  });
}

// Names streets in their order, wherever a name fits clear of the `route` and the other names.
function streetNames(streets, view, route) {
  const ends = [route[0], route.at(-1)].map((end) => ({ ...end, radius: 26 }));
  const taken = [...ends, ...labelPlaces(route).map((place) => ({ ...place, radius: 2 }))];
  const labels = new Map();
  for (const { name, pixels } of streets) {
    if (labels.has(name) || labels.size === MOST_STREET_NAMES) {
      continue;
    }
    const radius = LETTER_PX * name.length / 2;
    const isInside = ({ x, y }) => Math.min(x, y, view.width - x, view.height - y - 16) > radius;
    const isClear = ({ x, y }) => taken.every((other) => Math.hypot(x - other.x, y - other.y) > radius + other.radius);
    const place = labelPlaces(pixels).filter(isInside).find(isClear);
    if (place) {
      taken.push({ ...place, radius });
      labels.set(name, shape("text", { transform: `translate(${place.x} ${place.y}) rotate(${place.angle})` }, name));
    }
  }
  return [...labels.values()];
}

function backdropShapes({ lines, squares }, view, route, address) {
  const pixelOf = ([lat, lon]) => view.pixel({ lat, lon });
  const dots = squares.map((square) => `${pathThrough([pixelOf(square)])}h0`);
  const streets = lines.map((line) => ({ ...line, pixels: line.positions.map(pixelOf) }));
  const paths = (major) => streets.filter((street) => street.major === major).map(({ pixels }) => pathThrough(pixels));
  const inAddress = streets.filter(({ name }) => address?.includes(name));
  return [
    shape("path", { class: "track", d: dots.join(""), "stroke-width": Math.max(1.5, TRACK_WIDTH_M / view.metresAPx) }),
    shape("path", { class: "street", d: paths(false).join("") }),
    shape("path", { class: "major", d: paths(true).join("") }),
    ...streetNames([...inAddress, ...streets], view, route),
  ];
}

function routeShapes(route, cab) {
  const place = route.at(-1);
  const labelY = cab.y + (place.y > cab.y + 40 ? -22 : 22);
  return [
    shape("path", { class: "casing", d: pathThrough(route) }),
    shape("path", { class: "route", d: pathThrough(route) }),
    shape("circle", { class: "cab", cx: cab.x, cy: cab.y, r: 9 }),
    shape("text", { class: "you", x: cab.x, y: labelY }, "You"),
    shape("path", { class: "pin", d: `M${place.x} ${place.y}${PIN}` }),
  ];
}

// Draws the state's advice, and fetches the state's `backdrop` whenever the view leaves the last one.
function showRouteMap(store) {
  const request = latestRequest({
    onAnswer: (backdrop) => store.set({ backdrop }),
    onFailure: () => {}, // The route is drawn without streets until a retry brings them.
  });
  let fetched = null;

  function fetchBackdrop({ centre, reachM }, key) {
    const isCovered = fetched && distanceM(fetched.centre, centre) + reachM < fetched.reachM;
    if (isCovered && fetched.reachM < 4 * reachM) {
      return;
    }
    fetched = { centre, reachM: Math.ceil(1.3 * reachM) };
    request.ask("v1/backdrop", { key, query: { ...centre, reach_m: fetched.reachM } });
  }

  function draw({ advice, position, backdrop, key }) {
    const area = advice?.areas[0];
    $("figure").hidden = !area;
    const { clientWidth, clientHeight } = $("figure");
    if (!area || !clientHeight) {
      return;
    }
    const route = [advice.from, ...area.route];
    const view = fittedView([...route, position], clientWidth, clientHeight);
    const cab = view.pixel(position);
    const turns = route.map(view.pixel);
    const streets = backdrop ? backdropShapes(backdrop, view, turns, area.address) : [];
    $("map").replaceChildren(...streets, ...routeShapes(turns, cab));
    fetchBackdrop(view, key);
  }

  store.subscribe(["advice", "position", "backdrop"], draw);
  new ResizeObserver(() => draw(store.get())).observe($("figure"));
}

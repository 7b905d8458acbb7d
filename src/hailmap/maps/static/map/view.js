// The map itself: what part of the city is in view, its tooltip, and canvases to draw on.

const MAX_ZOOM = 19;
const CITY_ZOOM = 14;
const STREET_ZOOM = 16;
const PANES = ["areas", "streets", "labels", "cabs"]; // From the bottom up.

function createMap(store, { scrollWheelZoom }) {
  const map = L.map("map", { center: [0, 0], zoom: 2, maxZoom: MAX_ZOOM, zoomSnap: 0.5, scrollWheelZoom });
  map.attributionControl.setPrefix("Leaflet");
  PANES.forEach((name, n) => {
    map.createPane(name).style.zIndex = 300 + n;
  });
  new ResizeObserver(() => map.invalidateSize()).observe($("map"));

  // No `view` means the whole city.
  let shownView;
  let isFollowing = false;
  store.subscribe(["view", "data"], ({ view, data }) => {
    if (!data || view === shownView) {
      return;
    }
    shownView = view;
    isFollowing = true;
    if (view) {
      const [lat, lon, zoom] = view.split(",").map(Number);
      map.setView([lat, lon], zoom, { animate: false });
    } else {
      map.fitBounds(data.view, { maxZoom: CITY_ZOOM, padding: [30, 30], animate: false });
    }
    isFollowing = false;
  });
  map.on("moveend", () => {
    if (!isFollowing && store.get().data) {
      const { lat, lng } = map.getCenter();
      shownView = [+lat.toFixed(5), +lng.toFixed(5), map.getZoom()].join();
      store.set({ view: shownView });
    }
  });
  $("city").onclick = () => store.set({ view: null, lat: null, lon: null, driver: null });
  return map;
}

function lookAt(store, { lat, lon }) {
  store.set({ view: [+lat.toFixed(5), +lon.toFixed(5), STREET_ZOOM].join() });
}

// Shows the lines that `describe(event)` gives for the pointer's position, always within the map.
function followPointer(map, describe) {
  const GAP = 14;
  const tip = $("tip");
  map.on("mousemove", (event) => {
    const [title, ...lines] = describe(event)?.filter(Boolean) ?? [];
    tip.hidden = !title;
    if (title) {
      tip.replaceChildren(element("b", "", title), ...lines.map((line) => element("div", "", line)));
      const { x, y } = event.containerPoint;
      const room = map.getSize().subtract([tip.offsetWidth, tip.offsetHeight]);
      tip.style.left = `${Math.max(0, Math.min(x + GAP, room.x))}px`;
      tip.style.top = `${y + GAP < room.y ? y + GAP : Math.max(0, y - GAP - tip.offsetHeight)}px`;
    }
  });
  map.on("mouseout movestart", () => {
    tip.hidden = true;
  });
}

// Adds one canvas for thousands of shapes, and gives the function that draws it again.
// `paint(pen, frame)` gets the `zoom`, `place(worldPixel)` for a canvas pixel, and `holds(pixel)`.
function addCanvas(map, pane, paint) {
  // Leaflet's renderer sizes, moves and clears the canvas. Only its drawing is replaced.
  const Painted = L.Canvas.extend({
    _draw() {
      const zoom = map.getZoom();
      const scale = 2 ** zoom;
      const origin = map.getPixelOrigin();
      const { min, max } = this._bounds;
      this._ctx.save();
      paint(this._ctx, {
        zoom,
        place: ({ x, y }) => ({ x: x * scale - origin.x, y: y * scale - origin.y }),
        holds: ({ x, y }) => x >= min.x && x <= max.x && y >= min.y && y <= max.y,
      });
      this._ctx.restore();
    },
  });
  const canvas = new Painted({ pane, padding: 0.2 }).addTo(map);
  return () => canvas._redraw();
}

function tracePath(pen, pixels) {
  pixels.forEach(({ x, y }, n) => (n ? pen.lineTo(x, y) : pen.moveTo(x, y)));
}

// A small labelled marker. The same place is in a list, so the keyboard skips it.
function badgeMarker(position, badge, zIndexOffset = 0) {
  const icon = L.divIcon({ html: badge, className: "badge-holder", iconSize: [0, 0] });
  return L.marker(latLng(position), { icon, zIndexOffset, keyboard: false, interactive: false });
}

// The fleet's cabs by status, while a feed runs. Without one, or without access, it shows nothing.

const STATUS_COLOURS = { vacant: "#ffffff", occupied: "#ff5d73", booked: "#c58bff", off: "#6b7687" };
const POLL_MS = 1000, CABS_A_POLL = 2000, STOPPED_MS = 30000;

// Calls `onClock` with the fleet's time in Unix seconds, or with null while no feed runs.
function followFleet(map, timeZone, onClock) {
  map.createPane("cabs").style.cssText = "z-index: 350; pointer-events: none";
  const renderer = L.canvas({ pane: "cabs" }), dots = L.layerGroup().addTo(map);
  let clock = null, tickedAt = 0;

  function show(cabs) {
    dots.clearLayers();
    for (const { lat, lon, status } of cabs) {
      const style = { radius: 4.5, color: "#0e131b", weight: 1.5, fillColor: STATUS_COLOURS[status], fillOpacity: 1 };
      L.circleMarker([lat, lon], { renderer, interactive: false, ...style }).addTo(dots);
    }
    $("fleet").replaceChildren(...Object.entries(STATUS_COLOURS).flatMap(([status, colour]) => {
      const count = cabs.filter((cab) => cab.status === status).length, dot = element("i", "");
      dot.style.background = colour;
      return count ? [element("span", "", dot, `${count} ${status}`)] : [];
    }));
    if (cabs.length) $("fleet").prepend(element("b", "", new Date(1000 * clock).toLocaleTimeString("sv", { timeZone, timeStyle: "short" })));
  }

  async function poll() {
    let cabs = [];
    try {
      // The page's API key never opens this route.
      const response = await fetch("v1/fleet");
      if ([401, 403, 404].includes(response.status)) return show([]);
      const fleet = await response.json();
      if (fleet.time !== clock) [clock, tickedAt] = [fleet.time, Date.now()];
      if (response.ok && Date.now() - tickedAt < STOPPED_MS) cabs = fleet.cabs;
    } catch {
      // The service may be restarting, so the next poll tries again.
    }
    show(cabs);
    onClock(cabs.length ? clock : null);
    // A large fleet's list is slow to make and to draw.
    setTimeout(poll, POLL_MS * Math.max(1, cabs.length / CABS_A_POLL));
  }
  poll();
}

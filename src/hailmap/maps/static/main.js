// The page's state lives in the link's fragment, which a browser never sends to a server.

const start = JSON.parse($("start").textContent);
const live = !start.data;

async function fetched(path) {
  const key = sessionStorage.getItem("key");
  const response = await fetch(path, { headers: key ? { Authorization: `Bearer ${key}` } : {} });
  $("key").hidden = response.status !== 401;
  const body = await response.json();
  if (!response.ok) throw new Error(response.status === 401 ? "This service needs its API key." : body.detail);
  return body;
}

function draw(data) {
  let fleetClock = null;
  const now = () => new Date(fleetClock ? 1000 * fleetClock : Date.now()).toLocaleString("sv", { timeZone: data.timezone }).slice(0, 16).replace(" ", "T");
  const resting = (time) => [0, 6].includes(new Date(time).getDay());
  const slotOf = (time) => ({ hour: +time.slice(11, 13), day: resting(time) ? "weekend" : "workday" });
  const linked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const first = data.layers.wait ? "wait" : "pickups", time = linked.time ?? now();
  const state = { layer: first, ...(live ? { goal: data.layers.wait ? "wait" : "demand", radius: 0, time, ...slotOf(time) } : { hour: 8, day: "workday" }), ...linked };

  const map = L.map("map", { maxZoom: 19, zoomSnap: 0.5, scrollWheelZoom: live });
  map.createPane("areas").style.zIndex = 300;
  map.attributionControl.setPrefix("Leaflet");
  const view = (linked.view ?? "").split(",").map(Number);
  if (view.length === 3 && view.every(Number.isFinite)) map.setView(view.slice(0, 2), view[2]);
  else map.fitBounds(data.view, { maxZoom: 14, padding: [30, 30] });
  (start.tiles ? L.tileLayer(start.tiles, { attribution: element("span", "", start.credit).innerHTML }) : streetLayer(data)).addTo(map);
  $("about").textContent = data.generated ? "A generated city" : data.timezone.replaceAll("_", " ");
  const showLayer = areaLayer(map, data), showAdvice = adviceLayer(map, data);

  // Until a time is chosen, the page's time follows the fleet's clock, and the link has none.
  let followsClock = !linked.time;
  let latest = 0;
  async function ask() {
    $("status").textContent = state.lat ? "" : "Click the map where a vacant cab is.";
    if (!state.lat) return;
    const { lat, lon, time, goal, radius } = state, request = ++latest;
    try {
      const advice = await fetched(`v1/recommendations?${new URLSearchParams({ lat, lon, time, goal, spread: false, ...(+radius ? { radius_m: radius } : {}) })}`);
      if (request === latest) showAdvice([+lat, +lon], goal, advice);
    } catch (error) {
      $("status").textContent = error.message;
    }
  }

  function remember() {
    const { lat, lng } = map.getCenter();
    const link = new URLSearchParams({ ...state, view: [lat.toFixed(5), lng.toFixed(5), map.getZoom()] });
    if (followsClock && fleetClock) link.delete("time");
    history.replaceState(null, "", `#${link}`);
  }

  function change(values, asks) {
    Object.assign(state, values);
    for (const input of document.querySelectorAll("[type=radio]")) {
      input.checked = state[input.name] === input.value;
      input.disabled = !data.layers.wait && ["wait", "earnings"].includes(input.value);
    }
    for (const id of ["day", "hour", "time", "radius"]) if ($(id)) $(id).value = state[id];
    $("clock").value = `${$("hour").value.padStart(2, "0")}:00`;
    showLayer(state.layer, +$("hour").value + 24 * (state.day === "weekend"));
    remember();
    if (asks && live) ask();
  }

  function onFleetClock(seconds) {
    const starts = !fleetClock;
    fleetClock = seconds;
    if (!fleetClock || !followsClock || document.activeElement === $("time")) return;
    const time = now(), isNewHour = time.slice(0, 13) !== state.time.slice(0, 13);
    if (starts || isNewHour) change({ time, ...(starts && linked.hour ? {} : slotOf(time)) }, true);
    else state.time = $("time").value = time;
  }

  map.on("moveend", remember);
  $("layer").onchange = ({ target }) => change({ layer: target.value });
  $("day").onchange = $("hour").oninput = ({ target }) => change({ [target.id]: target.value });
  if (live) {
    const at = ({ lat, lng }) => ({ lat: lat.toFixed(5), lon: lng.toFixed(5) });
    map.on("click", ({ latlng }) => change(at(latlng.wrap()), true));
    map.on("locationfound", ({ latlng }) => change({ ...at(latlng), time: now(), ...slotOf(now()) }, true));
    map.on("locationerror", ({ message }) => { $("status").textContent = message; });
    $("locate").onclick = () => map.locate({ enableHighAccuracy: true });
    $("goal").onchange = ({ target }) => change({ goal: target.value }, true);
    $("radius").onchange = ({ target }) => change({ radius: target.value }, true);
    $("time").onchange = ({ target }) => {
      followsClock = !target.value;
      change({ time: target.value || now(), ...slotOf(target.value || now()) }, true);
    };
    followFleet(map, data.timezone, onFleetClock);
  }
  change({}, true);
}

const connect = () => fetched("v1/map").then(draw, (error) => { $("status").textContent = error.message; });

if (live) {
  $("key").onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem("key", event.target[0].value);
    connect();
  };
  connect();
} else {
  draw(start.data);
}

// The page's one state, and what follows from it. Requests and controls set it, and views follow it.

// What a link holds. Null stands for the default, and for `time` that is now.
const NO_CHOICES = {
  lat: null, lon: null, driver: null, goal: null, radius: null,
  time: null, hour: null, day: null, layer: null, view: null,
};
const STOPPED_FEED_S = 60;

function initialState() {
  return {
    ...NO_CHOICES,
    key: null,
    fleetKey: null,
    data: null, // The model's map.
    moment: null, // The time of both layer and advice, with its `hour` and `day`.
    advice: null, // An answer, with the position that it is `from`.
    fleet: null,
    serviceFailure: null,
    adviceFailure: null,
    fleetFailure: null,
    positionFailure: null,
  };
}

function shownLayer({ data, layer }) {
  if (layer === "none" || Object.hasOwn(data.layers, layer)) {
    return layer;
  }
  return ["wait", "pickups"].find((name) => data.layers[name]) ?? "none";
}

function shownGoal({ data, goal }) {
  return data.goals.includes(goal) ? goal : data.goals[0];
}

function feedRuns({ fleet }) {
  return fleet?.feed_age_s != null && fleet.feed_age_s < STOPPED_FEED_S;
}

function driversCab({ fleet, driver }) {
  return (driver && fleet?.cabs.find((cab) => cab.driver === driver)) || null;
}

// Where advice is wanted: at the chosen position, or else where the driver's cab is.
function askedPosition(state) {
  const { lat, lon } = state.lat === null ? driversCab(state) ?? state : state;
  return lat === null ? null : { lat, lon };
}

function choosePosition(store, { lat, lon }) {
  store.set({ lat: +lat.toFixed(5), lon: +lon.toFixed(5), positionFailure: null });
}

// A cab that the feed shows brings its own position. For any other driver the chosen one stays.
function chooseDriver(store, driver) {
  const cab = driversCab({ ...store.get(), driver });
  store.set({ driver: driver || null, ...(cab && { lat: null, lon: null }) });
}

// Where the cab is: from the device, or from the link.

const METRES_A_DEGREE = 111195;
const FIX_OPTIONS = { enableHighAccuracy: true, maximumAge: 10000, timeout: 20000 };

// How far east and north `to` lies of `from`, which is exact enough within a city.
function offsetM(from, to) {
  const lonDegrees = ((to.lon - from.lon + 540) % 360) - 180;
  const east = lonDegrees * METRES_A_DEGREE * Math.cos(from.lat * Math.PI / 180);
  const north = (to.lat - from.lat) * METRES_A_DEGREE;
  return { east, north };
}

function distanceM(from, to) {
  const { east, north } = offsetM(from, to);
  return Math.hypot(east, north);
}

// The position and time in the link's fragment, or null if it has no position.
function linkedPosition() {
  const link = new URLSearchParams(location.hash.slice(1));
  if (!link.get("lat") || !link.get("lon")) {
    return null;
  }
  return { lat: Number(link.get("lat")), lon: Number(link.get("lon")), time: link.get("time") };
}

// Reports each position of the device, or a Failure. Returns the function that stops it.
function followDevice(onPosition, onFailure) {
  let hasPosition = false;

  function found({ coords }) {
    hasPosition = true;
    onPosition({ lat: coords.latitude, lon: coords.longitude });
  }

  function failed(error) {
    // A device that stands still may have nothing new to report.
    if (!(hasPosition && error.code === error.TIMEOUT)) {
      onFailure(positionFailure(error));
    }
  }

  const watch = navigator.geolocation.watchPosition(found, failed, FIX_OPTIONS);
  return () => navigator.geolocation.clearWatch(watch);
}

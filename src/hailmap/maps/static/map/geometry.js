// Positions: unpacking those of the map's data, and finding the nearest.

const DEGREE_M = 111195;

// Turns two lists of steps, in hundred-thousandths of a degree, into positions.
function positionsOf([northSteps, eastSteps]) {
  let north = 0;
  let east = 0;
  return northSteps.map((step, n) => {
    north += step;
    east += eastSteps[n];
    return { lat: north / 1e5, lon: east / 1e5 };
  });
}

// The nearest of some places, with its `metres`. Null if there is none.
function nearest(places, { lat, lon }) {
  const narrowing = Math.cos((lat * Math.PI) / 180);
  let best = null;
  for (const place of places) {
    const metres = DEGREE_M * Math.hypot(place.lat - lat, narrowing * (place.lon - lon));
    if (!best || metres < best.metres) {
      best = { place, metres };
    }
  }
  return best;
}

function latLng({ lat, lon }) {
  return L.latLng(lat, lon);
}

// A position's pixel on the map of the world at zoom 0, from which any zoom is one multiplication.
function worldPixel(position) {
  return L.CRS.EPSG3857.latLngToPoint(latLng(position), 0);
}

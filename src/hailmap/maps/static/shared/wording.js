// An advised area in words. Each function gives null where the answer has nothing to say.

function wholeMinutes(minutes) {
  return Math.max(1, Math.round(minutes));
}

// The place's title, and the address to put under it. An area's ID is never a name.
function placeWords({ name, address }) {
  const title = name || address || "Marked place";
  return { title, address: address && address !== title ? address : null };
}

function driveWords({ drive_min }) {
  if (drive_min === null) {
    return null;
  }
  return drive_min === 0 ? "Stay here" : `${wholeMinutes(drive_min)} min drive`;
}

// The wait counts from now, so it holds the drive, and is shorter if a fare may come on the way.
function waitWords({ wait_min, drive_min }) {
  if (wait_min === null) {
    return null;
  }
  const wait = wholeMinutes(wait_min);
  if (!drive_min) {
    return `Expect a fare in about ${wait} min`;
  }
  if (wait <= wholeMinutes(drive_min)) {
    return `Expect a fare on the way, in about ${wait} min`;
  }
  return `Expect a fare in about ${wait} min, drive included`;
}

function rangeWords({ wait_high_min }) {
  if (wait_high_min === null) {
    return null;
  }
  return `9 cabs in 10 have one within ${wholeMinutes(wait_high_min)} min`;
}

// What a goal ranks by, in its unit. `basis` is what the model values a fare by.
function scoreWords({ score }, goal, basis) {
  if (goal === "demand") {
    const percent = Math.round(100 * score);
    return `${percent || "Under 1"} % of the next pick-ups nearby`;
  }
  if (goal !== "earnings") {
    return null;
  }
  if (basis === "occupied minutes") {
    return `About ${Math.round(score)} min with a passenger in the next hour`;
  }
  return `About ${Math.round(score)} in fares in the next hour`;
}

function evidenceWords({ pickups }) {
  return `${pickups} ${pickups === 1 ? "pick-up" : "pick-ups"} seen here at this hour`;
}

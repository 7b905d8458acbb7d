// The words and buttons for each state of the page.

const LONG_TITLE_LETTERS = 26;
const LONGEST_TITLE_LETTERS = 40;

// The link that opens the phone's navigation. It holds the place, and nothing of the driver.
function navigationLink({ lat, lon }) {
  const place = `${lat.toFixed(6)},${lon.toFixed(6)}`;
  if (/Android/.test(navigator.userAgent)) {
    return `geo:${place}?q=${place}`;
  }
  if (/iPhone|iPad|Macintosh/.test(navigator.userAgent)) {
    return `https://maps.apple.com/?daddr=${place}&dirflg=d`;
  }
  return `https://www.google.com/maps/dir/?api=1&destination=${place}&travelmode=driving`;
}

function showsForm({ isEditing, driver, linked, failure }) {
  return Boolean(isEditing || !(driver || linked) || failure?.asksForKey);
}

// A name that is too long to take in at a glance changes places with its address.
function titleWords(area) {
  const { title, address } = placeWords(area);
  if (address && title.length > LONGEST_TITLE_LETTERS) {
    return { title: address, address: title };
  }
  return { title, address };
}

function cardWords(state) {
  const { hasFare, failure, advice, position } = state;
  if (failure) {
    return { title: failure.title, message: failure.message };
  }
  if (showsForm(state)) {
    return { title: "Who is driving?", message: "Enter the ID that your fleet knows you by. This phone remembers it." };
  }
  if (hasFare) {
    return { title: "You have a fare", message: "Advice is paused, and this page is not following you." };
  }
  if (!advice) {
    return position ? { title: "Finding a place…" } : { title: "Finding you…", message: "Allow location if the browser asks." };
  }
  const [area] = advice.areas;
  if (!area) {
    return { title: "No place to suggest", message: advice.notes.join(" ") };
  }
  return {
    ...titleWords(area),
    drive: driveWords(area),
    message: waitWords(area),
    detail: rangeWords(area) ?? evidenceWords(area),
  };
}

function showCard(state) {
  const { advice, failure } = state;
  const words = cardWords(state);
  for (const id of ["drive", "title", "address", "message", "detail"]) {
    setText($(id), words[id]);
  }
  $("title").classList.toggle("long", words.title.length > LONG_TITLE_LETTERS);
  document.body.classList.toggle("advice", Boolean(advice?.areas.length));
  document.body.classList.toggle("fault", Boolean(failure) && failure.kind !== "needsKey");
}

function showNotes({ advice }) {
  const notes = advice?.areas.length ? advice.notes : [];
  if ($("notes").textContent !== notes.join("")) {
    $("notes").replaceChildren(...notes.map((note) => element("li", "", note)));
  }
}

function showCaption({ advice, linked, backdrop }) {
  const clock = advice && new Date(advice.at).toLocaleTimeString([], { timeStyle: "short" });
  const parts = [backdrop?.generated && "A generated city", linked && "Position from the link", clock && `Updated ${clock}`];
  setText($("caption"), parts.filter(Boolean).join(" · "));
}

function showButtons(state) {
  const { advice, failure, hasFare, driver } = state;
  const area = advice?.areas[0];
  $("navigate").hidden = !area;
  if (area) {
    $("navigate").href = navigationLink(area.route.at(-1));
  }
  $("retry").hidden = !failure || showsForm(state);
  $("fare").hidden = showsForm(state);
  $("fare").classList.toggle("primary", hasFare);
  setText($("fare"), hasFare ? "I am vacant again" : "I have a fare");
  $("account").hidden = showsForm(state);
  setText($("account"), driver ? `Driver ${driver}` : "Set driver");
}

function showForm(state) {
  const { driver, key, linked, failure } = state;
  const opens = $("form").hidden && showsForm(state);
  $("form").hidden = !showsForm(state);
  if (!opens) {
    return;
  }
  const asksForKey = Boolean(failure?.asksForKey);
  $("driver").value = driver;
  $("driver").required = !linked;
  $("driver-field").hidden = asksForKey;
  $("key").value = asksForKey ? "" : key;
  $("key").required = asksForKey;
  $("key-field").hidden = !asksForKey && !key;
  $(asksForKey ? "key" : "driver").focus();
}

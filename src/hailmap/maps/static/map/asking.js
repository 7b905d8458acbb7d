// The live page's controls: the keys, the time, and for whom and where advice is wanted.

// Wires the form for one of the state's keys. The key is kept until the tab is closed.
function wireKey(store, form, name, failureName) {
  store.set({ [name]: sessionStorage.getItem(name) });
  form.onsubmit = (event) => {
    event.preventDefault();
    const key = form.elements.secret.value.trim();
    sessionStorage.setItem(name, key);
    form.reset();
    store.set({ [name]: null }); // So that the same key is tried again too.
    store.set({ [name]: key });
  };
  store.subscribe([failureName], (state) => {
    form.hidden = !state[failureName]?.asksForKey;
  });
}

function wireTime(store) {
  const input = $("time");
  function show({ moment }) {
    if (moment) {
      input.value = moment.time.slice(0, 16);
      input.title = `Local time in ${moment.timezone}`;
    }
  }
  // While a date is being typed it is often empty or out of range, and must be left alone.
  input.onchange = () => input.checkValidity() && store.set({ time: input.value });
  input.onblur = () => input.checkValidity() || show(store.get());
  store.subscribe(["moment"], (state) => document.activeElement === input || show(state));

  $("now").onclick = () => store.set({ time: null });
  store.subscribe(["time"], ({ time }) => {
    $("now").setAttribute("aria-pressed", time === null);
    $("not-now").hidden = time === null;
  });
}

function wirePosition(map, store) {
  const positionOf = ({ lat, lng }) => ({ lat, lon: lng });
  map.on("click", (event) => {
    const cab = cabUnder(map, store.get(), event);
    if (cab) {
      chooseDriver(store, cab.driver);
    } else if (store.get().data) {
      choosePosition(store, positionOf(event.latlng.wrap()));
    }
  });
  $("map").addEventListener("keydown", ({ key, target }) => {
    if (key === "Enter" && target === $("map")) {
      choosePosition(store, positionOf(map.getCenter().wrap()));
    }
  });
  $("locate").onclick = () => navigator.geolocation.getCurrentPosition(
    ({ coords }) => {
      store.set({ time: null });
      choosePosition(store, { lat: coords.latitude, lon: coords.longitude });
    },
    (error) => store.set({ positionFailure: positionFailure(error) }),
    { enableHighAccuracy: true, timeout: TIMEOUT_MS },
  );
}

function wireOptions(store) {
  $("driver").onchange = ({ target }) => chooseDriver(store, target.value.trim());
  $("goal").onchange = ({ target }) => store.set({ goal: target.value });
  $("radius").onchange = ({ target }) => store.set({ radius: +target.value || null });

  store.subscribe(["driver"], ({ driver }) => {
    $("driver").value = driver ?? "";
  });
  store.subscribe(["radius"], ({ radius }) => {
    const select = $("radius");
    select.value = radius ?? 0;
    if (!select.value) {
      select.add(new Option(`Within ${radius / 1000} km`, radius, true, true)); // From a link.
    }
  });
  store.subscribe(["data", "goal"], (state) => state.data && showChoice($("goal"), state.data.goals, shownGoal(state)));
}

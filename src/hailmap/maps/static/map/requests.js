// Everything that the live page asks the service, and when it asks again.

const MOMENT_POLL_MS = 5000;
const FLEET_POLL_MS = 1500;
const CABS_A_POLL = 2000;

// Like latestRequest, and asks again `pauseMs(answer)` after each answer. Gives its `ask()`.
function polling(path, options, { onAnswer, onFailure, pauseMs }) {
  let timer = null;
  const request = latestRequest({
    onFailure,
    onAnswer(answer) {
      timer = setTimeout(ask, pauseMs(answer));
      onAnswer(answer);
    },
  });
  function ask() {
    clearTimeout(timer);
    request.ask(path, options);
  }
  return ask;
}

// The minute of a running feed, which may be a recording of another day.
function fleetMinute(state) {
  return feedRuns(state) ? `${new Date(1000 * state.fleet.time).toISOString().slice(0, 16)}Z` : null;
}

// The service says what time it is, whether that is a day off, and which model it serves.
function followMoment(store) {
  const wantedTime = (state) => state.time ?? fleetMinute(state);
  let askedTime = null;

  function options() {
    askedTime = wantedTime(store.get());
    return { key: store.get().key, query: { time: askedTime } };
  }

  const ask = polling("v1/moment", options, {
    pauseMs: () => MOMENT_POLL_MS,
    onFailure: (serviceFailure) => store.set({ serviceFailure, advice: null }),
    onAnswer(answer) {
      const { moment, serviceFailure } = store.get();
      if (serviceFailure || answer.time !== moment?.time || answer.model !== moment?.model) {
        store.set({ moment: answer, serviceFailure: null });
      }
    },
  });
  store.subscribe(["time", "key", "lat", "lon", "driver"], ask);
  store.subscribe(["fleet"], (state) => wantedTime(state) === askedTime || ask());
  document.addEventListener("visibilitychange", ask);

  // An hour or a kind of day is chosen by moving the time there.
  store.subscribe(["hour", "day", "moment"], ({ hour, day, moment }) => {
    if (moment && (hour !== null || day !== null)) {
      const date = moment.dates[day] ?? moment.dates[moment.day];
      const clock = hour === null ? moment.time.slice(11, 16) : hourWords(hour);
      store.set({ time: `${date}T${clock}`, hour: null, day: null });
    }
  });
}

function followModel(store) {
  let askedModel = null;
  const request = latestRequest({
    onAnswer: (data) => store.set({ data, serviceFailure: null }),
    onFailure(serviceFailure) {
      askedModel = null;
      store.set({ serviceFailure });
    },
  });
  store.subscribe(["moment"], ({ moment, key }) => {
    if (moment && moment.model !== askedModel) {
      askedModel = moment.model;
      request.ask("v1/map", { key });
    }
  });
}

// A new question clears the old advice at once. The passing of time only renews it.
function followAdvice(store) {
  let from = null;
  const request = latestRequest({
    onFailure: (adviceFailure) => store.set({ adviceFailure, advice: null }),
    onAnswer(answer) {
      const isRenewal = store.get().advice !== null;
      store.set({ advice: { ...answer, from, isRenewal }, adviceFailure: null });
    },
  });

  function ask() {
    const state = store.get();
    from = askedPosition(state);
    if (!from || !state.data || !state.moment) {
      request.cancel();
      store.set({ advice: null });
      return;
    }
    const { key, driver, radius, moment } = state;
    // With `spread` off, the service does not count this as a cab.
    const query = { ...from, driver, time: moment.time, goal: shownGoal(state), radius_m: radius, spread: false };
    request.ask("v1/recommendations", { key, query });
  }

  store.subscribe(["lat", "lon", "driver", "goal", "radius"], () => {
    store.set({ advice: null, adviceFailure: null });
    ask();
  });
  store.subscribe(["moment", "data"], ask);
  store.subscribe(["fleet"], (state) => Boolean(from) === Boolean(askedPosition(state)) || ask());
}

function followFleet(store) {
  const ask = polling("v1/fleet", () => ({ key: store.get().fleetKey }), {
    // A large fleet's list is slow to make and to send.
    pauseMs: ({ cabs }) => FLEET_POLL_MS * Math.max(1, cabs.length / CABS_A_POLL),
    onAnswer: (fleet) => store.set({ fleet, fleetFailure: null }),
    onFailure: (fleetFailure) => store.set({ fleet: null, fleetFailure }),
  });
  store.subscribe(["fleetKey"], ask);
}

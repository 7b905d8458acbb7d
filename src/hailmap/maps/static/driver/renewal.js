// When to ask for advice, and when to drop it.

const MOVED_ON_M = 500;
const SHORTEST_RENEWAL_MS = 30000;

// Keeps the state's `advice` and `failure` up to date. Returns a function that starts afresh.
// `advice` is the service's answer, with the position `from` which and the time `at` which it came.
function keepAdviceFresh(store) {
  const request = latestRequest({ onAnswer, onFailure });
  let stopFollowing = null;
  let timer = null;
  let isAsking = false;
  let lostPosition = null;

  // A position from the link is only a look, so it must not count as a cab.
  function options() {
    const { position, linked, driver, key } = store.get();
    const { lat, lon } = position;
    return { key, query: { lat, lon, time: linked?.time, driver, top: 1, spread: linked ? false : null } };
  }

  function stopAsking() {
    request.cancel();
    clearTimeout(timer);
    isAsking = false;
  }

  function onAnswer(answer) {
    isAsking = false;
    store.set({ advice: { ...answer, from: store.get().position, at: Date.now() }, failure: null });
    renewWhenDue();
  }

  // `isAsking` stays set, so that a moving cab does not cut short the pause before a retry.
  function onFailure(failure) {
    store.set({ advice: null, failure });
  }

  function onPosition(position) {
    lostPosition = null;
    store.set({ position });
    renewWhenDue();
  }

  // Advice outlasts a tunnel, but is never renewed from a position that is no longer known.
  function onPositionFailure(failure) {
    lostPosition = failure;
    if (failure.kind === "positionUnknown" && store.get().advice) {
      renewWhenDue();
    } else {
      stopAsking();
      store.set({ advice: null, failure });
    }
  }

  function msUntilDue() {
    const { advice, position } = store.get();
    if (!advice) {
      return 0;
    }
    const hasMovedOn = position && distanceM(advice.from, position) > MOVED_ON_M;
    const lifeMs = hasMovedOn ? SHORTEST_RENEWAL_MS : 60000 * advice.ask_again_min;
    return advice.at + lifeMs - Date.now();
  }

  function renewWhenDue() {
    if (isAsking) {
      return;
    }
    clearTimeout(timer);
    const waitMs = msUntilDue();
    if (waitMs > 0) {
      timer = setTimeout(renewWhenDue, waitMs);
    } else if (lostPosition) {
      store.set({ advice: null, failure: lostPosition });
    } else {
      isAsking = true;
      request.ask("v1/recommendations", options);
    }
  }

  function pauseOrResume({ isVisible, hasFare, isEditing, driver, linked }) {
    stopAsking();
    stopFollowing?.();
    stopFollowing = null;
    if (!isVisible || hasFare || isEditing || !(driver || linked)) {
      return;
    }
    if (msUntilDue() <= 0) {
      store.set({ advice: null });
    }
    if (linked) {
      onPosition(linked);
    } else {
      stopFollowing = followDevice(onPosition, onPositionFailure);
    }
  }

  function restart(state) {
    store.set({ advice: null, failure: null, position: null });
    pauseOrResume(state);
  }

  store.subscribe(["isVisible"], pauseOrResume);
  store.subscribe(["hasFare", "isEditing", "linked"], restart);
  return () => restart(store.get());
}

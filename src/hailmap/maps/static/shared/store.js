// A page's one state, and the functions that follow it.

function createStore(initial) {
  let state = initial;
  const subscribers = [];

  return {
    get: () => state,

    // Replaces some of the state's values, and tells the subscribers of those that differ.
    set(values) {
      const changed = Object.keys(values).filter((name) => !Object.is(values[name], state[name]));
      state = { ...state, ...values };
      for (const { names, listener } of subscribers) {
        if (names.some((name) => changed.includes(name))) {
          listener(state);
        }
      }
    },

    // Calls `listener(state)` now, and whenever one of the named values changes.
    subscribe(names, listener) {
      subscribers.push({ names, listener });
      listener(state);
    },
  };
}

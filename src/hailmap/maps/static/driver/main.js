// The driver's page: its state, what the phone remembers of it, and the controls that change it.

// A browser may refuse storage. The page then works, and forgets when it is closed.
function recalled(storage, name) {
  try {
    return window[storage].getItem(`hailmap.${name}`) ?? "";
  } catch {
    return "";
  }
}

function remember(storage, name, value) {
  try {
    window[storage].setItem(`hailmap.${name}`, value);
  } catch {
    // See `recalled`.
  }
}

const store = createStore({
  driver: recalled("localStorage", "driver"),
  key: recalled("localStorage", "key"),
  hasFare: recalled("sessionStorage", "hasFare") === "true",
  linked: linkedPosition(),
  isVisible: !document.hidden,
  isEditing: false,
  position: null,
  advice: null,
  failure: null,
  backdrop: null,
});

store.subscribe(["driver", "key", "hasFare"], ({ driver, key, hasFare }) => {
  remember("localStorage", "driver", driver);
  remember("localStorage", "key", key);
  remember("sessionStorage", "hasFare", hasFare);
});

// A phone on the dashboard must not go dark. The browser ends the lock when the page is hidden.
store.subscribe(["isVisible"], ({ isVisible }) => {
  if (isVisible) {
    navigator.wakeLock?.request().catch(() => {});
  }
});

for (const show of [showCard, showNotes, showCaption, showButtons, showForm]) {
  store.subscribe(Object.keys(store.get()), show);
}
showRouteMap(store);
const restart = keepAdviceFresh(store);

$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  store.set({ driver: $("driver").value.trim(), key: $("key").value.trim(), isEditing: false });
  restart();
});
$("account").addEventListener("click", () => store.set({ isEditing: true }));
$("fare").addEventListener("click", () => store.set({ hasFare: !store.get().hasFare }));
$("retry").addEventListener("click", restart);
document.addEventListener("visibilitychange", () => store.set({ isVisible: !document.hidden }));
window.addEventListener("hashchange", () => store.set({ linked: linkedPosition() }));

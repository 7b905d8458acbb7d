// Starts the dispatcher's map.

function startLiveMap() {
  const store = createStore(initialState());
  followLink(store);
  wireKey(store, $("key"), "key", "serviceFailure");
  wireKey(store, $("fleet-key"), "fleetKey", "fleetFailure");

  const map = createMap(store, { scrollWheelZoom: true });
  showBackdrop(map, store, startValues());
  const describeArea = showAreas(map, store);
  showCabs(map, store);
  showAdvice(map, store);
  showFleetPanel(store);
  followPointer(map, (event) => {
    const cab = cabUnder(map, store.get(), event);
    return cab ? cabWords(cab, store.get().data) : describeArea(event);
  });

  wireLayerControls(store);
  wireTime(store);
  wirePosition(map, store);
  wireOptions(store);
  wireSearch(store, (found) => (found.driver ? chooseDriver(store, found.driver) : choosePosition(store, found)));

  followMoment(store);
  followModel(store);
  followAdvice(store);
  followFleet(store);
}

startLiveMap();

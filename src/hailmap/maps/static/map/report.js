// Starts the report's map, which has its data inside and no clock.

function startReportMap() {
  const FIRST_HOUR = 8;
  const store = createStore({ ...initialState(), data: startValues().data });
  followLink(store);
  store.subscribe(["hour", "day"], ({ hour, day }) => {
    store.set({ moment: { hour: hour ?? FIRST_HOUR, day: day === "weekend" ? day : "workday" } });
  });
  wireLayerControls(store);

  const map = createMap(store, { scrollWheelZoom: false });
  const found = L.layerGroup().addTo(map);
  showBackdrop(map, store, {});
  followPointer(map, showAreas(map, store));
  wireSearch(store, (place) => found.clearLayers().addLayer(badgeMarker(place, element("span", "here"))));
}

startReportMap();

// The controls of the layer and its hour, which the live page and the report share.

function hourWords(hour) {
  return `${String(hour).padStart(2, "0")}:00`;
}

// Shows a group of radio buttons: only those on offer, with one chosen.
function showChoice(group, offered, chosen) {
  for (const input of group.querySelectorAll("input")) {
    input.parentElement.hidden = !offered.includes(input.value);
    input.checked = input.value === chosen;
  }
}

function wireLayerControls(store) {
  $("layer").onchange = ({ target }) => store.set({ layer: target.value });
  $("day").onchange = ({ target }) => store.set({ day: target.value });
  $("hour").oninput = ({ target }) => store.set({ hour: +target.value });

  store.subscribe(["data", "layer"], (state) => {
    document.body.classList.toggle("loading", !state.data);
    if (state.data) {
      showChoice($("layer"), [...Object.keys(state.data.layers), "none"], shownLayer(state));
      $("generated").hidden = !state.data.generated;
    }
  });
  store.subscribe(["moment"], ({ moment }) => {
    if (moment) {
      $("day").value = moment.day;
      $("hour").value = moment.hour;
      setText($("clock"), moment.time?.slice(11, 16) ?? hourWords(moment.hour));
    }
  });
}

// Lists of buttons that renew in place, so that neither the focus nor a click is lost.

// Each row has the `parts` to show in its button, and what to do `onChoose`.
function fillList(list, rows) {
  while (list.children.length > rows.length) {
    list.lastChild.remove();
  }
  rows.forEach(({ parts, onChoose }, n) => {
    const item = list.children[n] ?? list.appendChild(element("li", "", element("button", "")));
    const button = item.firstChild;
    button.type = "button";
    button.replaceChildren(...parts.filter(Boolean));
    button.onclick = onChoose;
  });
}

// A title with smaller lines under it. Empty lines are left out.
function caption(title, ...lines) {
  const small = lines.filter(Boolean).map((line) => element("small", "", line));
  return element("span", "caption", element("span", "name", title), ...small);
}

function counted(count, thing) {
  return `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;
}

// Finding and making elements. Names come from users' files, so text only ever becomes a text node.

function $(id) {
  return document.getElementById(id);
}

// Makes an element. Each child is an element or a text, and null, undefined and false are left out.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter((child) => child != null && child !== false));
  return made;
}

// Sets an element's text only if it differs, so that a screen reader does not repeat it.
function setText(target, text) {
  if (target.textContent !== (text ?? "")) {
    target.textContent = text ?? "";
  }
}

// The values that the server wrote into the page.
function startValues() {
  return JSON.parse($("start").textContent);
}

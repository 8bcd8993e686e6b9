// Runs after the report's own script: works the page as a user would, and leaves what was visible in the document.

const form = document.querySelector("form");

function choose(filters) {
  const wanted = new URLSearchParams(filters);
  for (const field of form.querySelectorAll("select, input")) {
    field.value = wanted.get(field.name) ?? "";
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

function look() {
  const names = [...document.querySelectorAll("summary b")].filter((name) => name.checkVisibility());
  return {
    address: decodeURIComponent(location.hash.slice(1)),
    cases: names.map((name) => name.textContent).join(""),
    count: document.querySelector("output").textContent,
    apology: document.getElementById("none").checkVisibility(),
  };
}

const views = [look()];
for (const filters of JSON.parse(document.getElementById("views").textContent).slice(1)) {
  choose(filters);
  views.push(look());
}

choose("");
const failure = document.getElementById("claude/matchers/b");
const observed = failure.querySelector(".observed");
const beforeClick = observed.checkVisibility();
failure.querySelector("summary").click();
const afterClick = observed.checkVisibility() && observed.textContent;

const seen = Object.assign(document.createElement("script"), { id: "seen", type: "application/json" });
seen.textContent = JSON.stringify({ views, title: document.title, beforeClick, afterClick }).replaceAll("<", "\\u003c");
document.body.append(seen);

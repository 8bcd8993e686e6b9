// Filters the report's cases, and keeps the filters in the address so that a view can be linked to.

const form = document.getElementById("filters");
const cases = document.querySelectorAll("details");

function apply() {
  const chosen = [...new FormData(form)].filter(([, value]) => value !== "");
  const { dialect, group, level, status, text = "" } = Object.fromEntries(chosen);
  const allows = (wanted, value) => wanted === undefined || wanted === value;
  let shown = 0;
  for (const section of document.querySelectorAll("section")) {
    const inScope = allows(dialect, section.dataset.dialect) && allows(group, section.dataset.group);
    const before = shown;
    for (const row of section.querySelectorAll("details")) {
      row.hidden = !(
        inScope &&
        allows(level, row.dataset.level) &&
        row.dataset.statuses.split(" ").some((one) => allows(status, one)) &&
        `${row.id} ${row.textContent}`.toLowerCase().includes(text.trim().toLowerCase())
      );
      shown += row.hidden ? 0 : 1;
    }
    section.hidden = shown === before;
  }
  document.getElementById("count").textContent = `${shown} of ${cases.length} cases`;
  document.getElementById("none").hidden = shown > 0;
  return new URLSearchParams(chosen);
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  for (const field of form.querySelectorAll("[name]")) {
    field.value = wanted.get(field.name) ?? "";
  }
  apply();
}

form.addEventListener("input", () => history.replaceState(null, "", `#${apply()}`));
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", () => {
  followAddress();
  form.scrollIntoView();
});
followAddress();

"use strict";
(() => {
  const filters = document.getElementById("filters");
  if (!filters) return;
  const PAGE = 100;
  const search = document.getElementById("search");
  const more = document.getElementById("more");
  const boxes = [...filters.querySelectorAll("[type=checkbox]")];
  const rows = [...document.querySelectorAll(".nodes > details")];
  const texts = rows.map((row) => row.textContent.toLowerCase());
  let limit = PAGE;

  // Only a page of matches is laid out at a time, which keeps thousands of nodes quick.
  function show(alsoRow) {
    const words = search.value.toLowerCase().split(/\s+/);
    const fates = boxes.filter((box) => box.checked).map((box) => box.value);
    let matches = 0;
    rows.forEach((row, at) => {
      const isMatch = fates.includes(row.className) && words.every((word) => texts[at].includes(word));
      matches += isMatch;
      row.hidden = row !== alsoRow && !(isMatch && matches <= limit);
    });
    more.hidden = matches <= limit;
    document.getElementById("shown").textContent =
      `${matches} of ${rows.length} match` + (more.hidden ? "." : `; the first ${limit} are shown.`);
  }

  function reveal() {
    const row = rows.find((row) => "#" + row.id === location.hash);
    show(row);
    if (!row) return;
    row.open = true;
    row.scrollIntoView({ block: "center" });
  }

  filters.addEventListener("input", () => {
    limit = PAGE;
    show();
  });
  more.addEventListener("click", () => {
    limit *= 2;
    show();
  });
  addEventListener("hashchange", reveal);
  filters.hidden = false;
  reveal();
})();

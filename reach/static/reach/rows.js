// Adds and removes the rows of a Rows field (reach/console/forms/rows.py).
document.addEventListener("click", (event) => {
  const rows = event.target.closest("[data-rows]");
  if (event.target.matches("[data-remove-row]")) {
    event.target.closest(".reach-row").remove();
  } else if (event.target.matches("[data-add-row]")) {
    const blank = rows.querySelector("template");
    blank.insertAdjacentHTML("beforebegin", blank.innerHTML.replaceAll("__row__", rows.dataset.nextRow++));
    blank.previousElementSibling.querySelector("input").focus();
  }
});

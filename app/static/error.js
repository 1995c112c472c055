// A link to the same address would clear what the tab's history holds, such as a borrower's entries. A reload keeps it.
"use strict";

document.getElementById("again")?.addEventListener("click", (event) => {
  event.preventDefault();
  location.reload();
});

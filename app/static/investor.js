// The investor's pages work without this. It saves sending a file that is too large, and carries fresh ticks along.

const file = document.querySelector("input[data-max-bytes]");
file?.form.addEventListener("submit", (event) => {
  if (event.submitter?.name === "example") file.value = "";
  const tooLarge = file.files[0]?.size > Number(file.dataset.maxBytes);
  file.setCustomValidity(tooLarge ? file.dataset.tooLarge : "");
  if (!file.reportValidity()) event.preventDefault();
});

const ticks = document.getElementById("ticks");
const ticked = () => new FormData(ticks).getAll("row");

function withTicks(address) {
  const url = new URL(address);
  url.searchParams.delete("row");
  for (const row of ticked()) url.searchParams.append("row", row);
  return url;
}

ticks?.addEventListener("change", () => {
  history.replaceState(null, "", withTicks(location.href));
  for (const link of ticks.querySelectorAll("tbody a")) link.href = withTicks(link.href);
});

document.getElementById("order")?.addEventListener("formdata", ({ formData }) => {
  if (!ticks) return;
  formData.delete("row");
  for (const row of ticked()) formData.append("row", row);
});

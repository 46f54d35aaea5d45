// Messages and questions, which float over the page and so move nothing on it.

const alert = document.getElementById("alert");
const dialog = document.querySelector("dialog");

export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?…]$/.test(text) ? "" : ".");

// With no message, it takes the last one away.
export function warn(message) {
  alert.hidden = !message;
  alert.firstElementChild.textContent = message ? sentence(message) : "";
}

alert.lastElementChild.onclick = () => warn();

export function confirmed(question, answer) {
  dialog.querySelector("p").textContent = question;
  dialog.querySelector(".primary").textContent = answer;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    // The event comes late, so while the dialog is open it belongs to the question before.
    dialog.onclose = () => dialog.open || resolve(dialog.returnValue === "yes");
  });
}

addEventListener("hashchange", () => dialog.close(""));
